package sqltx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/escrowmq/escrowmq/client/admin"
)

// purgeRows is how many rows one statement deletes.
const purgeRows = 2000

// startPurges returns the function that stops them.
func (db *DB) startPurges(schedule cron.Schedule) (stop func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	jobs := cron.New(cron.WithChain(cron.SkipIfStillRunning(cron.DiscardLogger)))
	jobs.Schedule(schedule, cron.FuncJob(func() {
		if err := db.Purge(ctx); err != nil && ctx.Err() == nil {
			db.log.Warn("cannot purge old rows; will try again", "error", err)
		}
	}))
	jobs.Start()
	return func(context.Context) error {
		cancel()
		<-jobs.Stop().Done()
		return nil
	}
}

// Purge deletes the inbox's rows that have reached their age, and the group's own that are older than
// its oldest open half on every broker group. It runs by itself, on the PurgeSchedule.
func (db *DB) Purge(ctx context.Context) error {
	return errors.Join(repeatWhileFull(ctx, db.purgeInbox), repeatWhileFull(ctx, db.purgeOutbox))
}

func repeatWhileFull(ctx context.Context, purge func(context.Context) (int64, error)) error {
	for {
		if deleted, err := purge(ctx); err != nil || deleted < purgeRows {
			return err
		}
	}
}

func (db *DB) purgeInbox(ctx context.Context) (int64, error) {
	return db.delete(ctx, fmt.Sprintf("DELETE FROM escrowmq_inbox WHERE expires_at < UTC_TIMESTAMP() ORDER BY expires_at LIMIT %d", purgeRows))
}

// purgeOutbox trusts no clock. It first sees rows committed, by when their halves were
// stored, and only then asks the brokers. So any of those halves that is still open is listed.
func (db *DB) purgeOutbox(ctx context.Context) (int64, error) {
	sender, limit := literal(db.config.Group), firstKeyAt(time.Now().Add(-db.config.OutboxAge))
	keys, err := db.column(ctx, fmt.Sprintf("SELECT id FROM escrowmq_outbox WHERE sender = %s AND id < %s ORDER BY id LIMIT %d", sender, literal(limit[:]), purgeRows))
	if err != nil || len(keys) == 0 {
		return 0, err
	}
	if limit, err = db.oldestOpenKey(ctx, limit); err != nil {
		return 0, err
	}
	keys = slices.DeleteFunc(keys, func(k string) bool { return k >= string(limit[:]) })
	if len(keys) == 0 {
		return 0, nil
	}
	for i := range keys {
		keys[i] = literal(keys[i])
	}
	return db.delete(ctx, fmt.Sprintf("DELETE FROM escrowmq_outbox WHERE sender = %s AND id IN (%s)", sender, strings.Join(keys, ",")))
}

// recordBrokers notes, before a COMMIT, where the group has halves. NameServers forget a broker group that is down, and this does not.
func (db *DB) recordBrokers(ctx context.Context, brokers []string) error {
	for _, broker := range brokers {
		if _, known := db.brokers.Load(broker); known {
			continue
		}
		insert := fmt.Sprintf("INSERT INTO escrowmq_brokers VALUES (%s, %s)", literal(db.config.Group), literal(broker))
		if _, err := db.checker.ExecContext(ctx, insert); err != nil && !failedWith(err, errDuplicateKey) {
			return err
		}
		db.brokers.Store(broker, nil)
	}
	return nil
}

// oldestOpenKey returns the lowest key that an open half has, or limit. It fails unless every broker group on record has answered.
func (db *DB) oldestOpenKey(ctx context.Context, limit key) (key, error) {
	brokers, err := db.column(ctx, "SELECT broker FROM escrowmq_brokers WHERE sender = "+literal(db.config.Group))
	if err != nil {
		return limit, err
	}
	cluster, err := admin.New(admin.Config{NameServers: db.client.Config().NameServers})
	if err != nil {
		return limit, err
	}
	for _, broker := range brokers {
		err := cluster.OpenHalves(ctx, broker, db.config.Group, func(half admin.OpenHalf) error {
			if k, ours := db.keyOf(half.Properties[referenceProperty]); ours && bytes.Compare(k[:], limit[:]) < 0 {
				limit = k
			}
			return nil
		})
		if errors.Is(err, admin.ErrRetired) {
			db.brokers.Delete(broker)
			_, err = db.delete(ctx, fmt.Sprintf("DELETE FROM escrowmq_brokers WHERE sender = %s AND broker = %s", literal(db.config.Group), literal(broker)))
		}
		if err != nil {
			return limit, fmt.Errorf("%s may have open halves (if it is gone for good, delete it from escrowmq_brokers): %w", broker, err)
		}
	}
	return limit, nil
}

func (db *DB) delete(ctx context.Context, statement string) (int64, error) {
	result, err := db.checker.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (db *DB) column(ctx context.Context, query string) (values []string, err error) {
	rows, err := db.checker.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		values = append(values, "")
		if err := rows.Scan(&values[len(values)-1]); err != nil {
			return nil, err
		}
	}
	return values, rows.Err()
}
