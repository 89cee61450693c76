package bench

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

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
func Open(ctx context.Context, options Options) (*Topic, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	master, err := locate(ctx, options)
	if err != nil {
		return nil, err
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
		group.Go(func() error {
			request := remoting.NewRequest(code, nil, remoting.Text("topic", t.Topic), remoting.Int("queueId", queue))
			reply, err := call(ctx, t.control, request)
			if err != nil {
				return err
			}
			header := protocol.ReadHeader(reply)
			offsets[queue] = header.Int64("offset")
			return header.Err()
		})
	}
	return offsets, group.Wait()
}

// enqueued returns how many messages have ever entered the queues.
func (t *Topic) enqueued(ctx context.Context) (total int64, err error) {
	ends, err := t.offsets(ctx, protocol.MaxOffset)
	for _, end := range ends {
		total += end
	}
	return total, err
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
	for last, grewAt := before, time.Now(); ; {
		now, err := t.enqueued(ctx)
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
