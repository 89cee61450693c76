package main

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// noRetries keeps the count exact: a send that is repeated may be stored twice.
var noRetries = producer.WithRetry(0)

// stockSends is synchronous sends from goroutines that share one stock producer.
func stockSends(goroutines int) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		p, err := stock.NameServers(topic.NameServers).StartProducer(topic.Topic, noRetries)
		if err != nil {
			return bench.Load{}, err
		}
		body := topic.NewBody()
		load, err := topic.Sending(ctx, callFrom(goroutines, func(sample bench.Sample) error {
			return acknowledged(p.SendSync(context.Background(), newMessage(topic.Topic, body, sample)))
		}))
		load.Close = p.Shutdown
		return load, err
	}
}

// stockTransactions is transactions from goroutines that share one stock producer. The client
// does not await its commits, so the latency ends when the commit has been written to the socket.
func stockTransactions(goroutines int) bench.Workload {
	commit := stock.Listener{
		Execute: func(*primitive.Message) primitive.LocalTransactionState { return stock.Commit },
		// RocketMQ would deliver twice if a check's commit raced the sender's.
		Check: func(*primitive.MessageExt) primitive.LocalTransactionState { return stock.Unknown },
	}
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		return transactWith(ctx, topic, goroutines, commit)
	}
}

func transactWith(ctx context.Context, topic *bench.Topic, goroutines int, listener stock.Listener) (bench.Load, error) {
	p, err := stock.NameServers(topic.NameServers).StartTransactionProducer(topic.Topic, listener, noRetries)
	if err != nil {
		return bench.Load{}, err
	}
	body := topic.NewBody()
	load, err := topic.Committing(ctx, callFrom(goroutines, func(sample bench.Sample) error {
		result, err := p.SendMessageInTransaction(context.Background(), newMessage(topic.Topic, body, sample))
		if err != nil {
			return err
		}
		return acknowledged(result.SendResult, nil)
	}))
	load.Close = p.Shutdown
	return load, err
}

// callFrom returns a Load.Run in which each goroutine makes one call after another.
// A call is never cancelled, since it could not then be said whether it counts.
func callFrom(goroutines int, call func(bench.Sample) error) func(context.Context, *bench.Meter) error {
	return func(ctx context.Context, meter *bench.Meter) error {
		var samples atomic.Uint64
		callOnce := func() error {
			began := time.Now()
			switch err := call(bench.Sample(samples.Add(1))); {
			case isBusy(err):
				meter.Refused()
			case err != nil:
				return err
			default:
				meter.Record(1, time.Since(began))
			}
			return nil
		}
		if err := callOnce(); err != nil { // The stock client can fail calls that race for its first route.
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		for range goroutines {
			group.Go(func() (err error) {
				for err == nil && ctx.Err() == nil {
					err = callOnce()
				}
				return err
			})
		}
		return group.Wait()
	}
}

// acknowledged returns nil if a send was stored as durably as the broker was set up to.
func acknowledged(result *primitive.SendResult, err error) error {
	if err == nil && result.Status != primitive.SendOK {
		return fmt.Errorf("a send was not acknowledged in full: %v", result)
	}
	return err
}

func newMessage(topic string, body []byte, sample bench.Sample) *primitive.Message {
	m := primitive.NewMessage(topic, body).WithTag(sample.Tag()).WithKeys([]string{string(sample.AppendKey(nil))})
	m.WithProperty(bench.SampleProperty, sample.Property())
	return m
}

// isBusy goes by the text of the error, which is all that the client keeps of the result code.
func isBusy(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), fmt.Sprintf("CODE: %d,", bench.Busy))
}
