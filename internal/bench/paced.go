package bench

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// atRate yields moments at a fixed rate, each when it has come, until one of some contexts ends.
func atRate(perSecond float64, until ...context.Context) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		hasEnded := func(ctx context.Context) bool { return ctx.Err() != nil }
		for began, n := time.Now(), 0.0; !slices.ContainsFunc(until, hasEnded); n++ {
			due := began.Add(time.Duration(n / perSecond * float64(time.Second)))
			if time.Sleep(time.Until(due)); !yield(due) {
				return
			}
		}
	}
}

// PacedSends is the Workload of sends at Options.PerSecond, whether or not those before have been answered.
// A latency counts from when its send was due, so a stall of the broker or of the driver counts in full.
func PacedSends(ctx context.Context, topic *Topic) (Load, error) {
	if topic.PerSecond <= 0 {
		return Load{}, errors.New("a fixed rate must be above zero")
	}
	return topic.Sending(ctx, func(ctx context.Context, meter *Meter) error {
		flowing, fail := context.WithCancelCause(context.WithoutCancel(ctx))
		defer fail(nil)
		conn, err := topic.dial(flowing, topic.Broker)
		if err != nil {
			return fmt.Errorf("reach the broker: %w", err)
		}
		defer hangUp(conn)
		var unanswered sync.WaitGroup
		sender := newSource(topic, 0, "").newSender()
		for due := range atRate(topic.PerSecond, ctx, flowing) {
			unanswered.Add(1)
			conn.Go(sender.begin(due), func(reply *remoting.Command, err error) {
				defer unanswered.Done()
				switch {
				case err != nil:
					fail(err)
				case reply.Code == Busy:
					meter.Refused()
				case reply.Code != protocol.Success:
					fail(protocol.Refusal(reply))
				default:
					meter.Record(1, time.Since(due))
				}
			})
		}
		defer time.AfterFunc(Patience, conn.Close).Stop()
		unanswered.Wait()
		return context.Cause(flowing)
	})
}
