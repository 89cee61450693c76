package main

import (
	"cmp"
	"context"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

func newSDK(topic *bench.Topic) (*client.Client, error) {
	return client.New(client.Config{NameServers: topic.NameServers})
}

func sdkMessage(topic string, body []byte, sample bench.Sample) client.Message {
	return client.Message{
		Topic: topic, Body: body, Tag: sample.Tag(), Keys: []string{string(sample.AppendKey(nil))},
		Properties: map[string]string{bench.SampleProperty: sample.Property()},
	}
}

// sdkSends is stockSends for the SDK.
func sdkSends(goroutines int) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		mq, err := newSDK(topic)
		if err != nil {
			return bench.Load{}, err
		}
		producer, body := mq.NewProducer(), topic.NewBody()
		load, err := topic.Sending(ctx, callFrom(goroutines, func(sample bench.Sample) error {
			_, err := producer.Send(context.Background(), sdkMessage(topic.Topic, body, sample))
			return err
		}))
		load.Close = func() error { return producer.Close(ctx) }
		return load, err
	}
}

// sdkAsyncSends is one goroutine that sends without waiting, as Kafka's producer is driven.
func sdkAsyncSends(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
	const inFlightBytes = 16 << 20
	type sent struct {
		*client.Pending
		at time.Time
	}
	mq, err := newSDK(topic)
	if err != nil {
		return bench.Load{}, err
	}
	producer, body := mq.NewProducer(), topic.NewBody()
	load, err := topic.Sending(ctx, func(ctx context.Context, meter *bench.Meter) (failure error) {
		pending := make(chan sent, inFlightBytes/max(len(body), 1<<10))
		go func() {
			defer close(pending)
			for sample := bench.Sample(0); ctx.Err() == nil; sample++ {
				pending <- sent{at: time.Now(), Pending: producer.SendAsync(context.Background(), sdkMessage(topic.Topic, body, sample))}
			}
		}()
		for s := range pending {
			_, err := s.Wait()
			failure = cmp.Or(failure, err)
			meter.Record(1, time.Since(s.at))
		}
		return failure
	})
	load.Close = func() error { return producer.Close(ctx) }
	return load, err
}

// sdkTransactions is stockTransactions for the SDK, and does not await its commits either.
func sdkTransactions(goroutines int) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		mq, err := newSDK(topic)
		if err != nil {
			return bench.Load{}, err
		}
		transactor, err := mq.NewTransactor(ctx, client.TransactorConfig{
			Group: topic.Topic, Check: func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Unknown, nil },
		})
		if err != nil {
			return bench.Load{}, err
		}
		body := topic.NewBody()
		load, err := topic.Committing(ctx, callFrom(goroutines, func(sample bench.Sample) error {
			tx, err := transactor.Prepare(context.Background(), sdkMessage(topic.Topic, body, sample))
			if err == nil {
				tx.DecideAsync(client.Commit)
			}
			return err
		}))
		load.Close = func() error { return transactor.Close(ctx) }
		return load, err
	}
}

// sdkConsumer is stockConsumer for the SDK, with a handler for one message and default settings.
func sdkConsumer(ordered bool) bench.Workload { return passes(ordered, startSDKConsumer) }

func startSDKConsumer(topic *bench.Topic, p *pass) (stop func() error, err error) {
	mq, err := newSDK(topic)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() {
		config := client.Consumer{Group: "pass-" + stock.InstanceName(), Topics: client.Topics{topic.Topic: {}}, Ordered: p.orderly}
		stopped <- mq.Consume(ctx, config, func(_ context.Context, d *client.Delivery) error {
			p.arrived(d.QueueID, d.Offset)
			return nil
		})
	}()
	return func() error {
		cancel()
		return <-stopped
	}, nil
}
