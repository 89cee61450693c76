package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
)

const (
	// maxStoreBytes is the size from which the next row gets fresh servers and empty stores.
	maxStoreBytes = 8 << 30
	// idleTime is how long servers rest after their start before their memory is read.
	idleTime = 3 * time.Second
)

// trial takes one system through the chosen rows.
type trial struct {
	settings
	system  *system
	cluster *cluster // nil while nothing runs

	outcomes   map[*row]outcome   // without the rows that failed
	outages    map[*change]outage // likewise
	readyAfter time.Duration
	idleBytes  int64
}

// outcome is one system's figures for one row.
type outcome struct {
	bench.Result
	memoryBytes int64
}

func newTrial(settings settings, system *system) *trial {
	return &trial{settings: settings, system: system, outcomes: map[*row]outcome{}, outages: map[*change]outage{}}
}

// run goes on after a failed row, with fresh servers, and returns every failure.
func (t *trial) run(ctx context.Context) error {
	var failures []error
	step := func(name string, measure func() error) {
		if ctx.Err() != nil {
			return
		}
		if err := measure(); err != nil {
			t.logf("%s FAILED: %v", name, err)
			failures = append(failures, fmt.Errorf("%s, %s: %w", t.system.name, name, err), t.stop())
		}
	}
	if t.startUp {
		step(startUpRow, func() error { return t.measureStartUp(ctx) })
	}
	for _, r := range t.rows {
		if r.workloadOn(t.system) != nil {
			step(r.name, func() error { return t.measureRow(ctx, r) })
		}
	}
	for _, c := range t.changes {
		failures = append(failures, t.stop())
		step(c.name, func() error { return t.measureChange(ctx, c) })
	}
	return errors.Join(append(failures, t.stop(), ctx.Err())...)
}

func (t *trial) measureStartUp(ctx context.Context) (err error) {
	if err := t.provide(ctx, lone); err != nil {
		return err
	}
	t.readyAfter = t.cluster.readyAfter
	time.Sleep(idleTime)
	t.idleBytes, err = residentBytes(t.cluster.servers, allResident)
	return err
}

func (t *trial) measureRow(ctx context.Context, r *row) error {
	if err := t.provide(ctx, r.setup); err != nil {
		return err
	}
	c, options, plan := t.cluster, t.cluster.options, t.plan
	options.Topic = r.topic
	plan.BrokerCPU = func() (time.Duration, error) { return cpuTime(c.brokers) }
	plan.Freeze = c.freeze
	if t.system.jvm && !c.warm {
		plan.WarmUp = max(plan.WarmUp, t.jvmWarmUp)
	}
	c.warm = true

	topic, err := bench.Open(ctx, options)
	if err != nil {
		return err
	}
	defer topic.Close()
	result, err := topic.Measure(ctx, plan, r.workloadOn(t.system))
	if err != nil {
		return err
	}
	memoryBytes, err := residentBytes(c.brokers, ownResident)
	if err != nil {
		return err
	}
	t.outcomes[r] = outcome{Result: result, memoryBytes: memoryBytes}
	t.logf("%s: %.0f a second, %d messages checked, %d early, %d requests refused as busy",
		r.name, result.Rates, result.Messages, result.Early, result.Refusals)
	return nil
}

// measureChange starts a group of its own, since RocketMQ's is not always whole again after a change.
func (t *trial) measureChange(ctx context.Context, c *change) (err error) {
	r, err := rig.New(t.dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	t.logf("starting a group of three")
	group, err := trios[t.system](r)
	if err != nil {
		return err
	}
	o, err := measureOutage(ctx, group, c, t.options, t.plan.Window)
	if err != nil {
		return err
	}
	t.outages[c] = o
	t.logf("%s: paused for %v, %d sends failed", c.name, o.longestPause, o.failedSends)
	return nil
}

// provide sees to it that servers of the given setup run. It keeps them for as long as the
// disk allows, so that one row warms them up for the next.
func (t *trial) provide(ctx context.Context, setup *setup) (err error) {
	if t.cluster != nil && t.cluster.setup == setup && t.cluster.storeBytes() < maxStoreBytes {
		return t.cluster.awaitRoute(ctx) // A freeze may have outlasted its registration.
	}
	if err := t.stop(); err != nil {
		return err
	}
	t.logf("starting on an empty store")
	t.cluster, err = startCluster(ctx, t.system, setup, t.options, t.dir)
	return err
}

func (t *trial) stop() error {
	c := t.cluster
	if c == nil {
		return nil
	}
	t.cluster = nil
	return c.stop()
}

func (t *trial) logf(format string, args ...any) {
	log.Printf("%s: %s", t.system.name, fmt.Sprintf(format, args...))
}
