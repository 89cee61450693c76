package broker

import (
	"context"
	"time"

	"github.com/escrowmq/escrowmq/internal/replica"
)

// timerTick is the longest that the timer loop sleeps, so that it notices a step of the clock.
const timerTick = 100 * time.Millisecond

// timerLoop fires timers as they fall due. It logs a Fire for each and leaves the rest to apply,
// so a crash or a cancellation at any point makes no message enter its queue twice.
func (b *Broker) timerLoop(ctx context.Context) {
	reader, alarm := b.state.NewReader(), time.NewTimer(0)
	defer alarm.Stop()
	for records := []byte(nil); ; {
		select {
		case <-alarm.C:
		case <-b.timerAdded:
		case <-ctx.Done():
			return
		}
		var (
			next int64
			err  error
		)
		if records, next, err = reader.AppendFires(records[:0], b.now().UnixMilli(), b.disk.hasRoomForCopies()); err != nil {
			b.log.Error("firing a timer whose message cannot be read", "error", err)
		}
		if len(records) > 0 {
			if _, err := b.replica.Await(records, replica.Prompt); err != nil {
				next = 0
			}
		}
		sleep := timerTick
		if next != 0 {
			sleep = min(sleep, time.UnixMilli(next).Sub(b.now()))
		}
		alarm.Reset(sleep)
	}
}

// timersAdded wakes the timer loop if it might sleep past a new timer.
func (b *Broker) timersAdded(firstDue int64) {
	if firstDue != 0 && firstDue <= b.now().Add(timerTick).UnixMilli() {
		b.timerAdded.send()
	}
}

// clockLoop has everything that waits for a time look again when the clock is stepped.
func (b *Broker) clockLoop(ctx context.Context) {
	for {
		select {
		case <-b.hooks.ClockSteps:
			b.timerAdded.send()
			b.checks.nudge.send()
			b.held.wakeAll()
		case <-ctx.Done():
			return
		}
	}
}
