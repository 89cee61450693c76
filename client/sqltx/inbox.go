package sqltx

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	"github.com/escrowmq/escrowmq/client"
)

// Handler consumes a message in a transaction, in which it can publish too.
type Handler func(ctx context.Context, tx *Tx, d *client.Delivery) error

// Consume is [client.Client.Consume] with exactly one effect for each message, however often it is delivered, replayed or reset to.
func (db *DB) Consume(ctx context.Context, consumer client.Consumer, handle Handler) error {
	return db.client.Consume(ctx, consumer, func(ctx context.Context, d *client.Delivery) error {
		return db.OnceForMessage(ctx, consumer.Group, d.Identity(), func(tx *Tx) error { return handle(ctx, tx, d) })
	})
}

// ConsumeByKey is Consume with one effect for each business key in each topic, however many messages have it.
// A message whose key is empty becomes a dead letter.
func (db *DB) ConsumeByKey(ctx context.Context, consumer client.Consumer, keyOf func(*client.Delivery) string, handle Handler) error {
	return db.client.Consume(ctx, consumer, func(ctx context.Context, d *client.Delivery) error {
		return db.Once(ctx, consumer.Group+" "+d.Topic, keyOf(d), func(tx *Tx) error { return handle(ctx, tx, d) })
	})
}

// OnceForMessage is Once for a consumer group and a message's identity.
func (db *DB) OnceForMessage(ctx context.Context, group string, identity [16]byte, do func(tx *Tx) error) error {
	return db.Once(ctx, "\x00"+group, string(identity[:]), do)
}

// Once is Run, unless a transaction with the same scope and key has committed within InboxAge. It then returns nil
// without calling do. While such a transaction is open, it waits. So it is always safe to repeat, even after ErrUnknown.
func (db *DB) Once(ctx context.Context, scope, key string, do func(tx *Tx) error) error {
	if key == "" {
		return client.Permanent(errors.New("the key is empty, and so would stand for every other that is"))
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%d %s%s", len(scope), scope, key))
	insert := fmt.Sprintf("INSERT INTO escrowmq_inbox VALUES (%s, UTC_TIMESTAMP() + INTERVAL %d SECOND)",
		literal(id[:16]), int64(math.Ceil(db.config.InboxAge.Seconds())))
	for {
		var refusal error
		err := db.Run(ctx, func(tx *Tx) error {
			if _, refusal = tx.ExecContext(ctx, insert); refusal != nil {
				return refusal
			}
			return do(tx)
		})
		switch {
		case failedWith(refusal, errDuplicateKey):
			return db.awaitSync(ctx)
		case !failedWith(refusal, errDeadlock): // Duplicates that wait for one that rolls back deadlock, and one of them goes on.
			return err
		}
	}
}
