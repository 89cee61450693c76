package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// stallTime is short enough for a missing message to be noticed within one measurement.
const stallTime = 5 * time.Second

// stockConsumer is a stock push consumer with default settings, or an orderly one, catching up on a backlog.
// Whenever it has, a consumer of a new group starts over. It needs a topic that holds only the backlog.
func stockConsumer(orderly bool) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		backlog, err := topic.Backlog(ctx)
		return bench.Load{Run: func(ctx context.Context, meter *bench.Meter) error {
			for ctx.Err() == nil {
				p := newPass(backlog, meter)
				p.orderly = orderly
				if err := p.run(ctx, topic); err != nil {
					return err
				}
			}
			return nil
		}}, err
	}
}

// pass is one group's way through the backlog, on which each message must arrive exactly once.
type pass struct {
	meter   *bench.Meter
	backlog []bench.Span
	orderly bool
	seen    [][]atomic.Bool // by queue, and offset within its span
	left    atomic.Int64
	ended   chan error // gets nil when nothing is left
}

func newPass(backlog []bench.Span, meter *bench.Meter) *pass {
	p := &pass{meter: meter, backlog: backlog, ended: make(chan error, 1)}
	for _, span := range backlog {
		p.seen = append(p.seen, make([]atomic.Bool, span.Len()))
		p.left.Add(span.Len())
	}
	return p
}

func (p *pass) run(ctx context.Context, topic *bench.Topic) error {
	c, err := stock.NameServers(topic.NameServers).NewPushConsumer(
		"pass-"+stock.InstanceName(), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset), consumer.WithConsumerOrder(p.orderly))
	if err != nil {
		return err
	}
	if err := c.Subscribe(topic.Topic, consumer.MessageSelector{}, p.consume); err != nil {
		return err
	}
	if err := c.Start(); err != nil {
		return err
	}
	return errors.Join(p.wait(ctx), c.Shutdown())
}

// wait returns at the end of the pass or of ctx, or once the consumer has stalled.
func (p *pass) wait(ctx context.Context) error {
	for {
		left := p.left.Load()
		select {
		case err := <-p.ended:
			return err
		case <-ctx.Done():
			return nil
		case <-time.After(stallTime):
			if p.left.Load() == left {
				return fmt.Errorf("%d messages of the backlog have not arrived, and none has for %v", left, stallTime)
			}
		}
	}
}

func (p *pass) consume(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	for _, m := range messages {
		queue := m.Queue.QueueId
		i := m.QueueOffset - p.backlog[queue].First
		switch {
		case i < 0 || i >= p.backlog[queue].Len() || p.seen[queue][i].Swap(true):
			p.end(fmt.Errorf("offset %d of queue %d arrived twice, or was never sent", m.QueueOffset, queue))
		case p.orderly && i > 0 && !p.seen[queue][i-1].Load():
			p.end(fmt.Errorf("offset %d of queue %d arrived out of order", m.QueueOffset, queue))
		case p.left.Add(-1) == 0:
			p.end(nil)
		}
	}
	p.meter.Count(len(messages))
	return consumer.ConsumeSuccess, nil
}

func (p *pass) end(err error) {
	select {
	case p.ended <- err:
	default: // The first word stands.
	}
}
