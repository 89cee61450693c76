package sqltx

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// purgeRows is how many rows one statement deletes.
const purgeRows = 500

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
	const expired = "expires_at < UTC_TIMESTAMP()"
	ids, err := db.column(ctx, fmt.Sprintf("SELECT id FROM escrowmq_inbox WHERE %s LIMIT %d", expired, purgeRows))
	if err != nil {
		return 0, err
	}
	return db.deleteRows(ctx, "escrowmq_inbox", expired, ids)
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
	return db.deleteRows(ctx, "escrowmq_outbox", "sender = "+sender, keys)
}

// deleteRows joins, so that the server goes to each row by its key. With IN it
// may scan, and so wait for open transactions and hold up new ones meanwhile.
func (db *DB) deleteRows(ctx context.Context, table, condition string, ids []string) (int64, error) {
	if len(ids) == 0 {
		return 0, nil
	}
	for i := range ids {
		ids[i] = literal(ids[i])
	}
	statement := fmt.Sprintf("DELETE %s FROM (SELECT %s AS wanted) AS ids STRAIGHT_JOIN %[1]s FORCE INDEX (PRIMARY) ON id = wanted WHERE %[3]s",
		table, strings.Join(ids, " AS wanted UNION ALL SELECT "), condition)
	result, err := db.checker.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// column reads in a transaction, so that it sees just what is committed, whatever the session's isolation, and not on a replica.
func (db *DB) column(ctx context.Context, query string) (values []string, err error) {
	tx, err := db.checker.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // It has only read.
	rows, err := tx.QueryContext(ctx, query)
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
