package sqltx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
)

// A broker group that is in use is put on record again and again, and one that is retired is struck off only well after
// that has stopped. So one that comes back is on record again before a transaction commits, whichever instance struck it off.
const (
	recordEvery    = time.Minute
	strikeOffAfter = 5 * recordEvery
)

// recordBrokers notes, before a COMMIT, where the group has halves. NameServers forget a broker group that is down, and this does not.
func (db *DB) recordBrokers(ctx context.Context, brokers []string) error {
	for _, broker := range brokers {
		now := time.Now()
		if last, known := db.brokers.Load(broker); known && now.Sub(last.(time.Time)) < min(recordEvery, db.config.OutboxAge) {
			continue
		}
		replace := fmt.Sprintf("REPLACE INTO escrowmq_brokers VALUES (%s, %s, UTC_TIMESTAMP())", literal(db.config.Group), literal(broker))
		if _, err := db.checker.ExecContext(ctx, replace); err != nil {
			return fmt.Errorf("cannot put the broker group on record: %w", err)
		}
		db.brokers.Store(broker, now)
	}
	return nil
}

// oldestOpenKey returns the lowest key that an open half has, or limit. It fails unless every broker group on record has answered.
func (db *DB) oldestOpenKey(ctx context.Context, limit key) (key, error) {
	brokers, err := db.column(ctx, "SELECT broker FROM escrowmq_brokers WHERE sender = "+literal(db.config.Group))
	if err != nil {
		return limit, err
	}
	cluster, err := admin.Beside(db.client)
	if err != nil {
		return limit, err
	}
	for _, broker := range brokers {
		err := cluster.OpenHalves(ctx, broker, admin.HalfQuery{Group: db.config.Group, Database: db.id}, func(half admin.OpenHalf) error {
			if k, ours := db.keyOf(half.Properties[message.PropertySQLTx]); ours && bytes.Compare(k[:], limit[:]) < 0 {
				limit = k
			}
			return nil
		})
		if errors.Is(err, admin.ErrRetired) {
			_, err = db.checker.ExecContext(ctx, fmt.Sprintf(
				"DELETE FROM escrowmq_brokers WHERE sender = %s AND broker = %s AND used_at < UTC_TIMESTAMP() - INTERVAL %d SECOND",
				literal(db.config.Group), literal(broker), strikeOffAfter/time.Second))
		}
		if err != nil {
			return limit, fmt.Errorf("%s may have open halves (if it is gone for good, delete it from escrowmq_brokers): %w", broker, err)
		}
	}
	return limit, nil
}
