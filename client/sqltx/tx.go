package sqltx

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/message"
)

// ErrUnknown is the error of a transaction whose COMMIT got no answer, and of which the database cannot say yet how it ended.
// Its messages are delivered if it did commit. After any other error, it has been rolled back.
var ErrUnknown = errors.New("unknown whether the transaction committed")

// Tx is a transaction that can publish. It is committed or rolled back by whoever made it.
type Tx struct {
	*sql.Tx

	mu       sync.Mutex
	messages []client.Message
	ended    bool
	undone   error // why the server has rolled it back
}

var errNotYours = errors.New("sqltx ends the transaction: return nil to commit it, or an error to roll it back")

// Commit fails, since the messages would be left out.
func (*Tx) Commit() error { return errNotYours }

// Rollback fails, as Commit does.
func (*Tx) Rollback() error { return errNotYours }

// Publish adds messages to the transaction. One that cannot be stored makes it fail. It panics once the transaction has ended.
func (tx *Tx) Publish(messages ...client.Message) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.ended {
		panic("sqltx: Publish after the transaction has ended")
	}
	for _, m := range messages {
		own := make(map[string]string, len(m.Properties)+1)
		maps.Copy(own, m.Properties)
		m.Body, m.Keys, m.Properties = slices.Clone(m.Body), slices.Clone(m.Keys), own
		tx.messages = append(tx.messages, m)
	}
}

// CancelDelayed has the commit cancel a topic's delayed messages that have a business key or an id, and were sent before this
// transaction. One that falls due just as the transaction commits may still be delivered.
func (tx *Tx) CancelDelayed(topic, key string) { tx.Publish(client.Cancellation(topic, key)) }

func (tx *Tx) end() (_ []client.Message, undone error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.ended = true
	return tx.messages, tx.undone
}

// Run runs do in a transaction, which it commits if do returns nil. What do has published is delivered if and only if it commits.
// If the transaction ends early, as by a deadlock or DDL, Run fails even if do has ignored that. A COMMIT that is under way is awaited even if ctx ends.
func (db *DB) Run(ctx context.Context, do func(tx *Tx) error) error {
	begun, err := db.pool.BeginTx(ctx, &sql.TxOptions{Isolation: db.config.Isolation})
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // After a commit it does nothing, and the server rolls back a connection that is lost.
	if _, err := begun.ExecContext(ctx, "SAVEPOINT escrowmq"); err != nil {
		return err
	}
	tx := &Tx{Tx: begun}
	err = do(tx)
	messages, undone := tx.end()
	if err = cmp.Or(err, undone, ctx.Err()); err != nil {
		return err
	}
	// COMMIT succeeds even if there is no transaction any more. This does not.
	if _, err := begun.ExecContext(ctx, "RELEASE SAVEPOINT escrowmq"); err != nil {
		return fmt.Errorf("the transaction has ended early, as after a deadlock whose error was dropped: %w", err)
	}
	if len(messages) > 0 {
		return db.commitWith(ctx, begun, messages)
	}
	if err := begun.Commit(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	return nil
}

// commitWith takes the row's lock before any half exists, so that no check can come before it.
func (db *DB) commitWith(ctx context.Context, tx *sql.Tx, messages []client.Message) error {
	began := time.Now()
	key := newKey(began)
	if _, err := tx.ExecContext(ctx, db.insertOutcome(key, true)); err != nil {
		return err
	}
	for _, m := range messages {
		m.Properties[message.PropertySQLTx] = db.reference(key)
	}
	var failure error
	err := db.outlet.Transact(ctx, messages, func(brokers []string) (verdict client.Verdict) {
		if failure = db.recordBrokers(ctx, brokers); failure != nil {
			return client.Rollback
		}
		if failure = tx.Commit(); failure == nil {
			return client.Commit
		}
		switch verdict = db.resolve(ctx, key, began); verdict {
		case client.Commit:
			failure = nil
		case client.Rollback:
			failure = cmp.Or(ctx.Err(), failure) // Which says more than sql.ErrTxDone.
		case client.Unknown:
			failure = fmt.Errorf("%w: %w", ErrUnknown, failure)
		}
		return verdict
	})
	if err != nil {
		return fmt.Errorf("the transaction was rolled back, since its messages could not be stored: %w", err)
	}
	return failure
}
