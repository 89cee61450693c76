package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// The defaults of Consumer.
const (
	DefaultConcurrency = 16
	DefaultBatchSize   = 32
	DefaultLease       = 10 * time.Second
	DefaultDrainTime   = 30 * time.Second
)

// Consumer says what to consume and how. Only Group and Topics are needed.
type Consumer struct {
	// Group names the consumers that share the work. Each group gets every message.
	Group  string
	Topics Topics
	// FromLast has a new group pass over a backlog from which retention has already deleted something.
	FromLast bool

	// Concurrency is how many handlers may run at once.
	Concurrency int
	// BatchSize is the most that ConsumeBatches gives a handler at once. It never waits for more to come.
	BatchSize int
	// Ordered gives each queue, and so each OrderKey, one handler at a time in the whole group.
	// A message that fails holds up those behind it until it succeeds or becomes a dead letter.
	Ordered bool

	// RetryDelays are the waits before each retry; the last one repeats. By default they are the broker's: 10 s, 30 s, 1 min and
	// so on. MaxRetries is how many there are before a dead letter: 16 by default, and none if it is negative.
	// What an operator has set for the group overrides both.
	RetryDelays []time.Duration
	MaxRetries  int

	// Lease is how long a message stays this consumer's if it falls silent. It is renewed for as long as a handler runs.
	// If that fails, the handler's context ends before the message can go to another.
	Lease time.Duration
	// DrainTime is how long handlers get to finish once Consume's context has ended, before their own ends too.
	DrainTime time.Duration
}

// Topics says what is wanted of each topic.
type Topics map[string]Filter

// Filter picks messages on the broker. The zero Filter picks all.
type Filter struct {
	kind, expression string
}

// Tags returns the Filter that picks the messages with any of some tags.
func Tags(first string, more ...string) Filter {
	return Filter{protocol.ExpressionTag, strings.Join(append([]string{first}, more...), " || ")}
}

// SQL returns the Filter that picks messages by an SQL92 condition on their properties, such as "amount > 100".
func SQL(condition string) Filter { return Filter{protocol.ExpressionSQL92, condition} }

// Handler consumes a message. After an error or a panic the message comes again, unless the error is [Permanent].
// Even after success it can come again, if the acknowledgement is lost: package sqltx has an inbox for that.
type Handler func(ctx context.Context, d *Delivery) error

// BatchHandler is a Handler for messages of one queue, which succeed or fail together.
type BatchHandler func(ctx context.Context, batch []*Delivery) error

// Consume runs a handler until ctx ends. It then gives back what it has not begun, lets the handlers finish and returns nil.
// It returns an error only if it cannot start. Later failures are logged and ridden out.
func (c *Client) Consume(ctx context.Context, config Consumer, handle Handler) error {
	config.BatchSize = 1
	return c.consume(ctx, config, func(ctx context.Context, batch []Delivery) error {
		if c.config.Extract != nil {
			ctx = c.config.Extract(ctx, batch[0].Properties())
		}
		return handle(ctx, &batch[0])
	})
}

// ConsumeBatches is Consume for a BatchHandler.
func (c *Client) ConsumeBatches(ctx context.Context, config Consumer, handle BatchHandler) error {
	return c.consume(ctx, config, func(ctx context.Context, batch []Delivery) error {
		pointers := make([]*Delivery, len(batch))
		for i := range batch {
			pointers[i] = &batch[i]
		}
		return handle(ctx, pointers)
	})
}

// complete checks the settings and fills in the defaults.
func (c *Consumer) complete() error {
	c.Concurrency, c.BatchSize = cmp.Or(c.Concurrency, DefaultConcurrency), cmp.Or(c.BatchSize, DefaultBatchSize)
	c.Lease, c.DrainTime = cmp.Or(c.Lease, DefaultLease), cmp.Or(c.DrainTime, DefaultDrainTime)
	c.RetryDelays = slices.Clone(c.RetryDelays)
	switch {
	case len(c.Topics) == 0:
		return errors.New("a Consumer needs Topics")
	case c.Concurrency < 0 || c.DrainTime < 0:
		return errors.New("a Consumer's Concurrency and DrainTime cannot be negative")
	case c.BatchSize < 0 || c.BatchSize > protocol.MaxPopped:
		return fmt.Errorf("a Consumer's BatchSize must be from 1 to %d", protocol.MaxPopped)
	case c.Lease < minLease || c.Lease > protocol.MaxDelay:
		return fmt.Errorf("a Consumer's Lease must be from %v to a year", minLease)
	case slices.ContainsFunc(c.RetryDelays, func(d time.Duration) bool { return d < 0 || d > protocol.MaxDelay }):
		return errors.New("a Consumer's RetryDelays must each be from 0 to a year")
	}
	err := protocol.CheckConsumerGroup(c.Group)
	for topic := range c.Topics {
		err = cmp.Or(err, protocol.CheckTopicName(topic))
	}
	return err
}

// subscriptions includes the group's retry topic, through which dead letters are replayed.
func (c *Consumer) subscriptions() []protocol.Subscription {
	all := []protocol.Subscription{{Topic: protocol.RetryPrefix + c.Group, Type: protocol.ExpressionTag, Expression: "*"}}
	for topic, filter := range c.Topics {
		if filter == (Filter{}) {
			filter = Tags("*")
		}
		all = append(all, protocol.Subscription{Topic: topic, Type: filter.kind, Expression: filter.expression})
	}
	return all
}

// askedRetries returns MaxRetries as brokers take it.
func (c *Consumer) askedRetries() int32 {
	if c.MaxRetries == 0 {
		return -1
	}
	return int32(min(max(0, c.MaxRetries), math.MaxInt32))
}
