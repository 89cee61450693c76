package broker

import (
	"context"
	"sync"
	"time"
)

// loop is work that goes on until its context ends.
type loop func(context.Context)

// start runs loops side by side, and returns the function that ends them and waits.
func start(loops ...loop) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, run := range loops {
		running.Go(func() { run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// every returns the loop that does something at an interval.
func every(interval time.Duration, do func()) loop { return everyOrWhen(interval, nil, do) }

// everyOrWhen is every, and also whenever nudged.
func everyOrWhen(interval time.Duration, nudged nudge, do func()) loop {
	return func(ctx context.Context) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-nudged:
			case <-ctx.Done():
				return
			}
			do()
		}
	}
}

// nudge wakes a loop. It must have room for one.
type nudge chan struct{}

func (n nudge) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}
