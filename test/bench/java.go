package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// fetchInterval is how often the JVM's tally is fetched, and so how far the edge of a window may be off.
const fetchInterval = 10 * time.Millisecond

// inJava gives a workload a JVM of its own with the 5.5 client.
func inJava(workload func(context.Context, *bench.Topic, *java.JVM) (bench.Load, error)) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		// The default collector would depend on the number of cores.
		jvm, err := java.Start(java.Client5, "-XX:+UseParallelGC", "-Xms1g", "-Xmx1g")
		if err != nil {
			return bench.Load{}, err
		}
		load, err := workload(ctx, topic, jvm)
		load.Close = jvm.Close
		return load, err
	}
}

// newJavaClient returns a producer or a consumer that has yet to start.
func newJavaClient(jvm *java.JVM, class string, topic *bench.Topic) (java.Object, error) {
	name := stock.InstanceName()
	client, err := jvm.New(class, "java-"+name)
	if err != nil {
		return client, err
	}
	return client, errors.Join(
		client.Call(nil, "setNamesrvAddr", strings.Join(topic.NameServers, ";")), client.Call(nil, "setInstanceName", name))
}

// javaSends is synchronous sends from threads that share one Java producer.
func javaSends(threads int) bench.Workload {
	return inJava(func(ctx context.Context, topic *bench.Topic, jvm *java.JVM) (bench.Load, error) {
		p, err := newJavaClient(jvm, java.Producer, topic)
		if err != nil {
			return bench.Load{}, err
		}
		senders, err := jvm.New("client5.Senders", p, topic.Topic, topic.BodyBytes)
		if err := errors.Join(err, p.Call(nil, "setRetryTimesWhenSendFailed", 0), p.Call(nil, "start")); err != nil {
			return bench.Load{}, err
		}
		return topic.Sending(ctx, func(ctx context.Context, meter *bench.Meter) error {
			record := func(latency time.Duration) {
				if latency < 0 {
					meter.Refused()
				} else {
					meter.Record(1, latency)
				}
			}
			if err := senders.Call(nil, "start", threads); err != nil {
				return err
			}
			return errors.Join(follow(ctx, senders, record), senders.Call(nil, "stop"), fetch(senders, record))
		})
	})
}

// javaPushConsumer is stockConsumer with Java's.
var javaPushConsumer = inJava(func(ctx context.Context, topic *bench.Topic, jvm *java.JVM) (bench.Load, error) {
	backlog, err := topic.Backlog(ctx)
	return bench.Load{Run: func(ctx context.Context, meter *bench.Meter) error {
		for ctx.Err() == nil {
			if err := newPass(backlog, meter).runInJava(ctx, topic, jvm); err != nil {
				return err
			}
		}
		return nil
	}}, err
})

func (p *pass) runInJava(ctx context.Context, topic *bench.Topic, jvm *java.JVM) error {
	c, err := newJavaClient(jvm, java.PushConsumer, topic)
	if err != nil {
		return err
	}
	arrivals, err := jvm.New("client5.Arrivals", c)
	err = errors.Join(err,
		c.Call(nil, "setConsumeFromWhere", "CONSUME_FROM_FIRST_OFFSET"), c.Call(nil, "subscribe", topic.Topic, "*"), c.Call(nil, "start"))
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return follow(ctx, arrivals, func(at [2]int64) { p.arrived(int(at[0]), at[1]) }) })
	err = p.wait(ctx)
	stop()
	return errors.Join(err, group.Wait(), c.Call(nil, "shutdown"))
}

// follow fetches from a driver.Tray until ctx ends.
func follow[Item any](ctx context.Context, tray java.Object, each func(Item)) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(fetchInterval):
			if err := fetch(tray, each); err != nil {
				return err
			}
		}
	}
}

func fetch[Item any](tray java.Object, each func(Item)) error {
	var items []Item
	err := tray.Call(&items, "take")
	for _, item := range items {
		each(item)
	}
	return err
}
