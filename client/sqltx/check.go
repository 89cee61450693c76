package sqltx

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/message"
)

// resolveTime is how long a sender whose COMMIT got no answer tries to find out, before it leaves that to the broker's checks.
const resolveTime = 3 * time.Second

// key is a transaction's: 48 bits of its time, which keep the table in order, and 80 random ones.
type key [16]byte

// firstKeyAt returns the lowest key of a time.
func firstKeyAt(t time.Time) (k key) {
	binary.BigEndian.PutUint64(k[:], uint64(max(0, t.UnixMilli()))<<16)
	return k
}

func newKey(now time.Time) key {
	k := firstKeyAt(now)
	_, _ = rand.Read(k[6:]) // It never fails.
	return k
}

func (db *DB) reference(k key) string { return db.id + "-" + hex.EncodeToString(k[:]) }

// keyOf returns the key in a reference, if that is to this database.
func (db *DB) keyOf(reference string) (k key, ok bool) {
	text, ours := strings.CutPrefix(reference, db.id+"-")
	decoded, err := hex.DecodeString(text)
	if !ours || err != nil || len(decoded) != len(k) {
		return k, false
	}
	return key(decoded), true
}

func (db *DB) insertOutcome(k key, committed bool) string {
	return fmt.Sprintf("INSERT INTO escrowmq_outbox VALUES (%s, %s, %t)", literal(db.config.Group), literal(k[:]), committed)
}

// forChecker returns the settings of connections that wait only a second for a lock.
func forChecker(settings *mysql.Config) *mysql.Config {
	own := settings.Clone()
	own.Params = map[string]string{}
	maps.Copy(own.Params, settings.Params)
	own.Params["innodb_lock_wait_timeout"], own.Params["autocommit"] = "1", "1"
	return own
}

// check is the DB's Check. It does not answer for another database, whose rows it would only fail to find.
func (db *DB) check(ctx context.Context, property func(name string) string) (client.Verdict, error) {
	if property(IntroductionProperty) != "" && property(message.PropertySQLTx) == "" {
		return client.Rollback, nil
	}
	k, ours := db.keyOf(property(message.PropertySQLTx))
	if !ours {
		return client.Unknown, fmt.Errorf("the half was not sent from this database: does another service use the producer group %s?", db.config.Group)
	}
	return db.outcomeOf(ctx, k)
}

// outcomeOf says how a transaction has ended. A lock timeout, a deadlock or a lost connection leaves that unknown.
func (db *DB) outcomeOf(ctx context.Context, k key) (client.Verdict, error) {
	committed := false
	_, err := db.checker.ExecContext(ctx, db.insertOutcome(k, false))
	if failedWith(err, errDuplicateKey) {
		// With a lock, so that a proxy in front of the database does not ask a replica.
		query := fmt.Sprintf("SELECT committed FROM escrowmq_outbox WHERE sender = %s AND id = %s FOR UPDATE", literal(db.config.Group), literal(k[:]))
		err = db.checker.QueryRowContext(ctx, query).Scan(&committed)
	}
	if err == nil && committed {
		err = db.awaitSync(ctx)
	}
	switch {
	case err != nil:
		return client.Unknown, err
	case committed:
		return client.Commit, nil
	default:
		return client.Rollback, nil
	}
}

// awaitSync returns when the commits that have been seen would survive a crash. InnoDB can release a transaction's
// locks before its log is synced, but a later write is synced after it. This one is a row that nobody asks about.
func (db *DB) awaitSync(ctx context.Context) error {
	_, err := db.checker.ExecContext(ctx, db.insertOutcome(newKey(time.Now()), false))
	return err
}

// resolve is outcomeOf for the sender itself.
func (db *DB) resolve(ctx context.Context, k key, began time.Time) client.Verdict {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resolveTime)
	defer cancel()
	for {
		verdict, err := db.outcomeOf(ctx, k)
		if verdict == client.Rollback && time.Since(began) > db.config.OutboxAge/2 { // Its row may have been purged by now.
			return client.Unknown
		}
		if err == nil {
			return verdict
		}
		select {
		case <-time.After(resolveTime / 30):
		case <-ctx.Done():
			return client.Unknown
		}
	}
}
