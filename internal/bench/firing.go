package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
)

// The loads here measure firing apart from sending. They send a backlog that is not yet due, let
// all of it fall due at once, and watch how fast the queues grow.

const (
	// slowSendsPerSecond sizes the delay, which has to outlast the sending.
	slowSendsPerSecond = 25_000
	// sendingPercent is the part of the delay after which a slower broker gets no more of the backlog.
	sendingPercent = 75
	// timerRounding is how early RocketMQ may fire a timer.
	timerRounding = time.Second
)

// firstLevels are the delays of levels 1 to 3 under the default messageDelayLevel.
var firstLevels = []time.Duration{time.Second, 5 * time.Second, 10 * time.Second}

var errNoFreeze = errors.New("this load can be measured only on a broker that can be frozen")

// Timers is the Workload of firing timers that are all set for the same millisecond.
func Timers(_ context.Context, topic *Topic) (Load, error) {
	return Load{Burst: func(ctx context.Context, plan Plan) (Result, error) {
		_, delay := topic.BacklogDelay()
		due := time.Now().Add(delay)
		return topic.fire(ctx, plan, newSource(topic, 0, deliverAt(due)), func() error { return sleep(ctx, time.Until(due)-timerRounding) })
	}}, nil
}

// Levels is the Workload of firing messages that have a delay level. Those fall due only as fast
// as they were sent, so it needs Plan.Freeze to hold the broker still until the last is overdue.
func Levels(_ context.Context, topic *Topic) (Load, error) {
	return Load{Burst: func(ctx context.Context, plan Plan) (Result, error) {
		if plan.Freeze == nil {
			return Result{}, errNoFreeze
		}
		level, delay := topic.BacklogDelay()
		properties := message.Properties("").With(message.PropertyDelayLevel, strconv.Itoa(level))
		return topic.fire(ctx, plan, newSource(topic, 0, properties), func() error { return plan.Freeze(ctx, time.Now().Add(delay)) })
	}}, nil
}

func deliverAt(due time.Time) message.Properties {
	return message.Properties("").With(message.PropertyDeliverAt, strconv.FormatInt(due.UnixMilli(), 10))
}

// BacklogDelay returns the first of firstLevels that leaves time to send the backlog, or else the last.
func (o Options) BacklogDelay() (level int, delay time.Duration) {
	needed := time.Duration(o.backlogPerQueue()*int64(o.Queues)) * time.Second / slowSendsPerSecond
	for level = 1; level < len(firstLevels) && firstLevels[level-1] < needed; {
		level++
	}
	return level, firstLevels[level-1]
}

// fire sends a backlog that is held for BacklogDelay, calls awaitDue, and measures the firing.
func (t *Topic) fire(ctx context.Context, plan Plan, held *source, awaitDue func() error) (Result, error) {
	_, delay := t.BacklogDelay()
	began, watch := time.Now(), observer{plan: plan, load: Load{Progress: t.enqueued}}
	before, err := t.enqueued(ctx)
	if err != nil {
		return Result{}, err
	}
	lacking := make([]atomic.Int64, t.Queues)
	for queue := range lacking {
		lacking[queue].Store(t.backlogPerQueue())
	}
	sending, stop := context.WithTimeout(ctx, delay*sendingPercent/100)
	defer stop()
	sent, refusals, err := t.fill(sending, lacking, held)
	if err != nil {
		return Result{}, err
	}

	start, err := watch.readAfter(ctx, 0)
	if err != nil {
		return Result{}, err
	}
	if early := start.messages - before; early > 0 && start.at.Before(began.Add(delay-timerRounding)) {
		return Result{}, fmt.Errorf("%d messages entered the queues of %s before they were due", early, t.Topic)
	}
	if start.messages-before >= sent {
		return Result{}, fmt.Errorf("of %d messages sent, none is left to fire: the broker is too slow for a delay of %v", sent, delay)
	}
	if err := awaitDue(); err != nil {
		return Result{}, err
	}
	start.at = time.Now()
	result, err := watch.burst(ctx, start, before+sent)
	if err != nil {
		return Result{}, err
	}
	result.Messages, result.Refusals = sent, refusals
	return result, t.awaitGrowth(ctx, before, sent)
}
