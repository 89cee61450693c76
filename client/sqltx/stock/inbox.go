package stock

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/message"
)

// orderlyPauseMillis is the Java client's pause before an orderly retry. The Go client has none by default.
const orderlyPauseMillis = 1000

// Inbox returns what a stock push consumer of a group can subscribe with, so that each message has exactly one effect.
// After any error or a panic the message is tried again: by an orderly consumer in place, after a second.
func Inbox(
	db *sqltx.DB, group string, handle func(context.Context, *sqltx.Tx, *primitive.MessageExt) error,
) func(context.Context, ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	once := func(ctx context.Context, m *primitive.MessageExt) (err error) {
		defer func() { // The client would leave the message neither consumed nor retried, or end the process.
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		identity := message.Identity(m.GetProperty(message.PropertyOriginID), m.CommitLogOffset, m.BornTimestamp, m.Body)
		return db.OnceForMessage(ctx, group, identity, func(tx *sqltx.Tx) error { return handle(ctx, tx, m) })
	}
	return func(ctx context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		for _, m := range messages {
			if err := once(ctx, m); err != nil {
				return retry(ctx), err // The client only logs the error, and goes by the result.
			}
		}
		return consumer.ConsumeSuccess, nil
	}
}

func retry(ctx context.Context) consumer.ConsumeResult {
	orderly, isOrderly := primitive.GetOrderlyCtx(ctx)
	if !isOrderly {
		return consumer.ConsumeRetryLater
	}
	if orderly.SuspendCurrentQueueTimeMillis < 0 {
		orderly.SuspendCurrentQueueTimeMillis = orderlyPauseMillis
	}
	return consumer.SuspendCurrentQueueAMoment
}
