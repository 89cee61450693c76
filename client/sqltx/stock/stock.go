// Package stock gives what package sqltx does to services that keep rocketmq-client-go.
package stock

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/message"
)

// Open is [sqltx.Open] with stock producers. They have instance names of their own, since checks reach only the first client
// that a process has made under a name. And they make themselves known to every broker group now, which an idle one never does.
func Open(ctx context.Context, nameServers []string, dsn string, config sqltx.Config) (*sqltx.DB, error) {
	mq, err := client.New(client.Config{NameServers: nameServers})
	if err != nil {
		return nil, err
	}
	config.NewOutlet = func(ctx context.Context, check sqltx.Check) (sqltx.Outlet, error) {
		return newOutlet(ctx, mq, config.Group, check)
	}
	return sqltx.Open(ctx, mq, dsn, config)
}

// Publish is [sqltx.Tx.Publish] for a stock message. Its sharding key is its OrderKey. It cannot have a flag or a queue.
func Publish(tx *sqltx.Tx, m *primitive.Message) (err error) {
	if m.Flag != 0 || m.Queue != nil {
		return errors.New("a message in a transaction cannot have a Flag or a Queue: use a property, or a sharding key")
	}
	own := client.Message{Topic: m.Topic, Body: m.Body, Properties: map[string]string{}}
	number := func(name, value string) int64 {
		n, failure := strconv.ParseInt(value, 10, 44) // More would overflow a Duration.
		if failure != nil {
			err = fmt.Errorf("the property %s: %w", name, failure)
		}
		return n
	}
	for name, value := range m.GetProperties() {
		switch name {
		case message.PropertyTag:
			own.Tag = value
		case message.PropertyKeys:
			own.Keys = strings.FieldsFunc(value, func(r rune) bool { return r == ' ' })
		case primitive.PropertyShardingKey:
			own.OrderKey = value
		case message.PropertyDedupKey:
			own.DedupKey = value
		case message.PropertyDelayLevel:
			own.DelayLevel = int(number(name, value))
		case message.PropertyDelaySeconds:
			own.Delay = time.Duration(min(number(name, value), math.MaxInt32)) * time.Second
		case message.PropertyDelayMillis:
			own.Delay = time.Duration(number(name, value)) * time.Millisecond
		case message.PropertyDeliverAt:
			own.DeliverAt = time.UnixMilli(number(name, value))
		case message.PropertyExpiry:
			own.ExpireAfter = time.Duration(number(name, value)) * time.Millisecond
		case message.PropertyCancelsID:
			tx.CancelDelayed(m.Topic, value)
			return nil
		default:
			if !message.IsReserved(name) { // A message that is passed on still has the broker's.
				own.Properties[name] = value
			}
		}
	}
	if err == nil {
		tx.Publish(own)
	}
	return err
}

// Inbox returns what a stock push consumer of a group can subscribe with, so that each message has exactly one effect.
// In an orderly consumer too, a message that fails is tried again.
func Inbox(
	db *sqltx.DB, group string, handle func(context.Context, *sqltx.Tx, *primitive.MessageExt) error,
) func(context.Context, ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	return func(ctx context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		for _, m := range messages {
			identity := message.Identity(m.GetProperty(message.PropertyOriginID), m.CommitLogOffset, m.BornTimestamp, m.Body)
			if err := db.OnceForMessage(ctx, group, identity, func(tx *sqltx.Tx) error { return handle(ctx, tx, m) }); err != nil {
				if _, isOrderly := primitive.GetOrderlyCtx(ctx); isOrderly {
					return consumer.SuspendCurrentQueueAMoment, err
				}
				return consumer.ConsumeRetryLater, err
			}
		}
		return consumer.ConsumeSuccess, nil
	}
}
