package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// sendInterval paces the producer, so that failures that come at once do not count for more than slow ones can.
const sendInterval = time.Millisecond

// outage is what a producer saw of a change of master.
type outage struct {
	longestPause time.Duration
	failedSends  int
}

// measureOutage makes a change under a new stock producer. Sends must succeed for the time calm before it, and again after it.
func measureOutage(ctx context.Context, group *trio, c *change, options bench.Options, calm time.Duration) (_ outage, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	options.NameServers, options.Topic = []string{group.nameServer}, "changes"
	if err := group.awaitWhole(ctx); err != nil {
		return outage{}, err
	}
	topic, err := bench.Open(ctx, options)
	if err != nil {
		return outage{}, err
	}
	defer topic.Close()
	if err := group.awaitWhole(ctx, topic.Topic); err != nil {
		return outage{}, err
	}
	p, err := stock.NameServers(topic.NameServers).StartProducer(topic.Topic)
	if err != nil {
		return outage{}, err
	}
	defer func() { err = errors.Join(err, p.Shutdown()) }()

	body, sample := topic.NewBody(), bench.Sample(0)
	send := func() error {
		sample++
		return acknowledged(p.SendSync(context.Background(), newMessage(topic.Topic, body, sample)))
	}
	if _, err := sendUntilCalm(ctx, send, calm, func() error { return nil }); err != nil {
		return outage{}, err
	}
	return sendUntilCalm(ctx, send, calm, func() error { return c.make(group, ctx) })
}

// sendUntilCalm sends while event runs, and after it until sends have done nothing but succeed for the time calm.
func sendUntilCalm(ctx context.Context, send func() error, calm time.Duration, event func() error) (o outage, _ error) {
	var (
		running     sync.WaitGroup
		ended       = make(chan error, 1)
		isOver      bool
		lastSuccess = time.Now()
		calmSince   time.Time // the first success after the event and after the last failure
		failure     error
	)
	running.Go(func() { ended <- event() })
	defer running.Wait()
	pace := time.NewTicker(sendInterval)
	defer pace.Stop()
	for calmSince.IsZero() || lastSuccess.Sub(calmSince) < calm {
		select {
		case err := <-ended:
			if isOver = true; err != nil {
				return o, err
			}
		case <-ctx.Done():
			return o, fmt.Errorf("sends did not settle: %w", errors.Join(ctx.Err(), failure))
		case <-pace.C:
			if err := send(); err != nil {
				o.failedSends, calmSince, failure = o.failedSends+1, time.Time{}, err
				continue
			}
			now := time.Now()
			o.longestPause, lastSuccess = max(o.longestPause, now.Sub(lastSuccess)), now
			if isOver && calmSince.IsZero() {
				calmSince = now
			}
		}
	}
	return o, nil
}
