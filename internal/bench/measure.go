// Package bench measures how fast a broker is. It speaks only RocketMQ's protocol, so it
// drives EscrowMQ and Apache RocketMQ alike.
//
// A caller opens a Topic and measures one Workload after another on it.
// The workloads here keep many requests in flight from a few connections and cost little
// per message, since they may share their cores with the broker. Loads that go through a
// client library are built elsewhere from the same parts.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Workload prepares a Load on a topic. What it does meanwhile is not measured.
type Workload func(ctx context.Context, topic *Topic) (Load, error)

// Load is work for a broker.
type Load struct {
	// Run works until ctx ends and tells meter of all that it completes. It then waits
	// for whatever is in flight and returns nil.
	Run func(ctx context.Context, meter *Meter) error
	// Progress, if set, is a running count of messages that gives the rate in place of the meter's.
	Progress func(ctx context.Context) (int64, error)
	// Verify, if set, checks the broker against the meter's final count once Run has returned.
	Verify func(ctx context.Context, counted int64) error
	// Burst, if set, takes the place of all the above. It measures work that cannot be kept up.
	Burst func(ctx context.Context, plan Plan) (Result, error)
	// Close, if set, is called last of all, even if the Workload returned an error too.
	Close func() error
}

// Plan says how to measure a load.
type Plan struct {
	WarmUp  time.Duration
	Window  time.Duration
	Windows int
	// BrokerCPU, if set, returns the processor time that the broker has used so far.
	BrokerCPU func() (time.Duration, error)
	// Freeze, if set, keeps the broker from running until a moment, and returns then.
	Freeze func(ctx context.Context, until time.Time) error
}

// Validate reports whether p can give a result.
func (p Plan) Validate() error {
	switch {
	case p.WarmUp < 0:
		return errors.New("the warm-up cannot be negative")
	case p.Windows < 1 || p.Window <= 0:
		return errors.New("the time to measure for must be above zero")
	}
	return nil
}

// Result is what a load achieved after its warm-up.
type Result struct {
	Rates    []float64     // messages a second in each window
	P50, P99 time.Duration // of one operation; zero if the load times none
	CPU      time.Duration // the broker's, per message; zero without Plan.BrokerCPU
	Messages int64         // completed in the whole run, warm-up included
	Refusals int64         // requests that the broker turned away as busy in the whole run
	Early    int64         // messages that came before they were due, in the whole run
}

// Rate returns the median of the windows' rates.
func (r Result) Rate() float64 {
	sorted, n := slices.Sorted(slices.Values(r.Rates)), len(r.Rates)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// Spread returns how far the fastest and slowest windows are apart, as a fraction of Rate.
func (r Result) Spread() float64 { return (slices.Max(r.Rates) - slices.Min(r.Rates)) / r.Rate() }

// Measure prepares a workload on t, runs it through plan's warm-up and windows, and verifies it.
func (t *Topic) Measure(ctx context.Context, plan Plan, workload Workload) (_ Result, err error) {
	if err := plan.Validate(); err != nil {
		return Result{}, err
	}
	load, err := workload(ctx, t)
	if load.Close != nil {
		defer func() { err = errors.Join(err, load.Close()) }()
	}
	if err != nil {
		return Result{}, err
	}
	if load.Burst != nil {
		return load.Burst(ctx, plan)
	}
	return load.Measure(ctx, plan)
}

// Measure runs a load through plan's warm-up and windows, and verifies it.
func (load Load) Measure(ctx context.Context, plan Plan) (Result, error) {
	watch := observer{plan: plan, load: load, meter: newMeter()}
	group, running := errgroup.WithContext(ctx)
	running, stop := context.WithCancel(running)
	defer stop()

	var result Result
	group.Go(func() error { return load.Run(running, watch.meter) })
	group.Go(func() (err error) {
		if result, err = watch.windows(running); err == nil {
			stop()
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return Result{}, err
	}

	result.Messages, result.Refusals = watch.meter.totals()
	result.Early = watch.meter.early.Load()
	if load.Verify != nil {
		if err := load.Verify(ctx, result.Messages); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

// observer watches a running load.
type observer struct {
	plan  Plan
	load  Load
	meter *Meter
}

// reading is the state of the running counts at one moment.
type reading struct {
	at       time.Time
	messages int64
	cpu      time.Duration
}

func (r reading) rateSince(start reading) float64 {
	return float64(r.messages-start.messages) / r.at.Sub(start.at).Seconds()
}

// cpuSince returns the broker's time per message.
func (r reading) cpuSince(start reading) time.Duration {
	return (r.cpu - start.cpu) / time.Duration(r.messages-start.messages)
}

func (o observer) windows(ctx context.Context) (Result, error) {
	first, err := o.readAfter(ctx, o.plan.WarmUp)
	if err != nil {
		return Result{}, err
	}
	o.meter.forgetLatencies()

	var result Result
	last := first
	for range o.plan.Windows {
		next, err := o.window(ctx, last)
		if err != nil {
			return Result{}, err
		}
		result.Rates = append(result.Rates, next.rateSince(last))
		last = next
	}
	result.P50, result.P99 = o.meter.percentile(50), o.meter.percentile(99)
	result.CPU = last.cpuSince(first)
	return result, nil
}

// window returns the reading at the end of a window, which is drawn out until it holds a message.
func (o observer) window(ctx context.Context, start reading) (reading, error) {
	for {
		end, err := o.readAfter(ctx, o.plan.Window)
		if err != nil || end.messages > start.messages {
			return end, err
		}
		if end.at.Sub(start.at) > Patience {
			return end, fmt.Errorf("no message has got through for %v", Patience)
		}
	}
}

func (o observer) readAfter(ctx context.Context, wait time.Duration) (r reading, err error) {
	if err := sleep(ctx, wait); err != nil {
		return r, err
	}
	if o.load.Progress == nil {
		r.messages, _ = o.meter.totals()
	} else if r.messages, err = o.load.Progress(ctx); err != nil {
		return r, err
	}
	r.at = time.Now()
	if o.plan.BrokerCPU != nil {
		r.cpu, err = o.plan.BrokerCPU()
	}
	return r, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
