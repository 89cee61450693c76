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

// stockConsumer is a stock push consumer with default settings, or an orderly one.
func stockConsumer(orderly bool) bench.Workload {
	return passes(orderly, func(topic *bench.Topic, p *pass) (stop func() error, err error) {
		c, err := stock.NameServers(topic.NameServers).NewPushConsumer(
			"pass-"+stock.InstanceName(), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset), consumer.WithConsumerOrder(orderly))
		if err != nil {
			return nil, err
		}
		err = c.Subscribe(topic.Topic, consumer.MessageSelector{}, func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			for _, m := range batch {
				p.arrived(m.Queue.QueueId, m.QueueOffset)
			}
			return consumer.ConsumeSuccess, nil
		})
		if err != nil {
			return nil, err
		}
		return c.Shutdown, c.Start()
	})
}

// passes is a consumer catching up on a backlog. Whenever it has, one of a new group starts over. It needs a topic that holds only the backlog.
func passes(orderly bool, start func(*bench.Topic, *pass) (stop func() error, err error)) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		backlog, err := topic.Backlog(ctx)
		return bench.Load{Run: func(ctx context.Context, meter *bench.Meter) error {
			for ctx.Err() == nil {
				p := newPass(backlog, meter)
				p.orderly = orderly
				stop, err := start(topic, p)
				if err != nil {
					return err
				}
				if err := errors.Join(p.wait(ctx), stop()); err != nil {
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

func (p *pass) arrived(queue int, offset int64) {
	switch i := offset - p.backlog[queue].First; {
	case i < 0 || i >= p.backlog[queue].Len() || p.seen[queue][i].Swap(true):
		p.end(fmt.Errorf("offset %d of queue %d arrived twice, or was never sent", offset, queue))
	case p.orderly && i > 0 && !p.seen[queue][i-1].Load():
		p.end(fmt.Errorf("offset %d of queue %d arrived out of order", offset, queue))
	case p.left.Add(-1) == 0:
		p.end(nil)
	}
	p.meter.Count(1)
}

func (p *pass) end(err error) {
	select {
	case p.ended <- err:
	default: // The first word stands.
	}
}
