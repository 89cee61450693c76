package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"syscall"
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

// runTrials takes each row to one system after another, so that a slow spell of the machine befalls them all.
// It goes on after a failed row, with fresh servers, and returns every failure.
func runTrials(ctx context.Context, s settings) (trials []*trial, failures error) {
	for _, system := range s.systems {
		trials = append(trials, newTrial(s, system))
	}
	each := func(name string, takesPart func(*system) bool, measure func(*trial) error) {
		for _, t := range trials {
			if !takesPart(t.system) && t.system != rocketMQ { // It stays warm.
				failures = errors.Join(failures, t.stop())
			}
		}
		for _, t := range trials {
			if ctx.Err() != nil || !takesPart(t.system) {
				continue
			}
			if err := errors.Join(t.takeTurn(trials), measure(t)); err != nil {
				t.logf("%s FAILED: %v", name, err)
				failures = errors.Join(failures, fmt.Errorf("%s, %s: %w", t.system.name, name, err), t.stop())
			}
		}
	}
	if s.startUp {
		each(startUpRow, (*system).isRival, func(t *trial) error { return t.measureStartUp(ctx) })
	}
	for _, r := range s.rows {
		each(r.name, r.isFor, func(t *trial) error { return t.measureRow(ctx, r, paceOf(r, trials)) })
	}
	for _, t := range trials {
		failures = errors.Join(failures, t.stop())
	}
	for _, c := range s.changes {
		each(c.name, (*system).isRival, func(t *trial) error { return t.measureChange(ctx, c) })
	}
	return trials, errors.Join(failures, ctx.Err())
}

// takeTurn suspends the other systems' JVMs, which keep busy even with no load, and resumes its own.
// Those with slaves keep running, or they would lose each other.
func (t *trial) takeTurn(trials []*trial) (err error) {
	for _, other := range trials {
		if c := other.cluster; c != nil && other == t {
			err = errors.Join(err, signalEach(c.servers, syscall.SIGCONT))
		} else if c != nil && other.system.jvm && len(c.brokers) == 1 {
			err = errors.Join(err, signalEach(c.servers, syscall.SIGSTOP))
		}
	}
	return err
}

// paceOf returns half of the slowest system's rate in the row that sets a row's pace, if there is one.
func paceOf(r *row, trials []*trial) (perSecond float64) {
	for _, t := range trials {
		if o, measured := t.outcomeOf(r.atHalfOf); measured && (perSecond == 0 || o.Rate()/2 < perSecond) {
			perSecond = o.Rate() / 2
		}
	}
	return perSecond
}

func (t *trial) outcomeOf(name string) (outcome, bool) {
	for r, o := range t.outcomes {
		if r.name == name {
			return o, true
		}
	}
	return outcome{}, false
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

func (t *trial) measureRow(ctx context.Context, r *row, perSecond float64) error {
	plan, measure := t.plan, t.measureOnCluster
	if t.system.jvm || r.inJava {
		plan.WarmUp = t.jvmWarmUp
	}
	if t.system.measure != nil {
		measure = t.measureByItself
	}
	o, err := measure(ctx, r, plan, perSecond)
	if err == nil {
		t.outcomes[r] = o
		t.logf("%s: %.0f a second, %d messages checked, %d early, %d requests refused as busy", r.name, o.Rates, o.Messages, o.Early, o.Refusals)
	}
	return err
}

func (t *trial) measureByItself(ctx context.Context, r *row, plan bench.Plan, _ float64) (o outcome, _ error) {
	scratch, err := rig.New(t.dir)
	if err != nil {
		return o, err
	}
	if t.system.jvm {
		plan.WarmUp = t.firstWarmUp
	}
	o.Result, err = t.system.measure(ctx, scratch, r.shaped(t.options), plan)
	return o, errors.Join(err, scratch.Close())
}

func (t *trial) measureOnCluster(ctx context.Context, r *row, plan bench.Plan, perSecond float64) (o outcome, _ error) {
	if err := t.provide(ctx, r.setup); err != nil {
		return o, err
	}
	c, options := t.cluster, r.shaped(t.cluster.options)
	options.PerSecond, plan.Freeze = perSecond, c.freeze
	plan.BrokerCPU = func() (time.Duration, error) { return cpuTime(c.brokers) }
	if t.system.jvm && !c.warm {
		plan.WarmUp = t.firstWarmUp
	}
	c.warm = true

	topic, err := bench.Open(ctx, options)
	if err != nil {
		return o, err
	}
	defer topic.Close()
	if o.Result, err = topic.Measure(ctx, plan, r.workloadOn(t.system)); err == nil {
		o.memoryBytes, err = residentBytes(c.brokers, ownResident)
	}
	return o, err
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
