package bench

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Topic is a topic on one broker. Nobody else may write to it during a load.
type Topic struct {
	Options
	Broker string // the master's address

	brokerName string
	control    *remoting.Conn // kept free of load, so that offsets are read promptly
}

// Open finds or creates the topic that options name. The caller must call Close.
// A topic that exists keeps its settings.
func Open(ctx context.Context, options Options) (_ *Topic, err error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	var master admin.Master
	for _, name := range slices.Backward(options.names()) {
		one := options
		one.Topic = name
		if master, err = locate(ctx, one); err != nil {
			return nil, err
		}
	}
	if master.Queues < options.Queues {
		return nil, fmt.Errorf("topic %s exists with %d queues, so it cannot serve %d: choose another topic",
			options.Topic, master.Queues, options.Queues)
	}
	control, err := options.dial(ctx, master.Address)
	if err != nil {
		return nil, fmt.Errorf("reach the broker: %w", err)
	}
	return &Topic{Options: options, Broker: master.Address, brokerName: master.Name, control: control}, nil
}

// Close releases the connection to the broker.
func (t *Topic) Close() { hangUp(t.control) }

// offsets returns every queue's answer to protocol.MinOffset or protocol.MaxOffset.
func (t *Topic) offsets(ctx context.Context, code int32) ([]int64, error) {
	offsets := make([]int64, t.Queues)
	var group errgroup.Group
	for queue := range offsets {
		group.Go(func() (err error) {
			offsets[queue], err = t.offset(ctx, code, t.Topic, queue)
			return err
		})
	}
	return offsets, group.Wait()
}

func (t *Topic) offset(ctx context.Context, code int32, topic string, queue int) (int64, error) {
	reply, err := call(ctx, t.control, remoting.NewRequest(code, nil, remoting.Text("topic", topic), remoting.Int("queueId", queue)))
	if err != nil {
		return 0, err
	}
	header := protocol.ReadHeader(reply)
	return header.Int64("offset"), header.Err()
}

// enqueued returns how many messages have ever entered the queues.
func (t *Topic) enqueued(ctx context.Context) (int64, error) {
	return t.lengthOf(ctx, t.names(), t.Queues)
}

func (t *Topic) lengthOf(ctx context.Context, topics []string, queues int) (int64, error) {
	var (
		total atomic.Int64
		group errgroup.Group
	)
	group.SetLimit(t.InFlight)
	for i := range len(topics) * queues {
		group.Go(func() error {
			end, err := t.offset(ctx, protocol.MaxOffset, topics[i/queues], i%queues)
			total.Add(end)
			return err
		})
	}
	err := group.Wait()
	return total.Load(), err
}

// Sending returns the load of a producer: what run counts must all turn up in the queues.
func (t *Topic) Sending(ctx context.Context, run func(context.Context, *Meter) error) (Load, error) {
	before, err := t.enqueued(ctx)
	verify := func(ctx context.Context, counted int64) error { return t.awaitGrowth(ctx, before, counted) }
	return Load{Run: run, Verify: verify}, err
}

// Committing is Sending for transactions, which add to the rate only once they are in their queue.
func (t *Topic) Committing(ctx context.Context, run func(context.Context, *Meter) error) (Load, error) {
	load, err := t.Sending(ctx, run)
	load.Progress = t.enqueued
	return load, err
}

// awaitGrowth checks that the queues, which held before messages, grow by exactly want.
// They may lag behind the acknowledgements for as long as they keep growing.
func (t *Topic) awaitGrowth(ctx context.Context, before, want int64) error {
	return t.awaitCount(ctx, t.enqueued, before, want)
}

func (t *Topic) awaitCount(ctx context.Context, count func(context.Context) (int64, error), before, want int64) error {
	for last, grewAt := before, time.Now(); ; {
		now, err := count(ctx)
		if err != nil || now-before == want {
			return err
		}
		if now > last {
			last, grewAt = now, time.Now()
		}
		if now-before > want || time.Since(grewAt) > Patience {
			return fmt.Errorf("%d messages were counted, but the queues of %s grew by %d", want, t.Topic, now-before)
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}
