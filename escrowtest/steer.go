package escrowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Patience is how long a Server waits for something before it ends the test.
const Patience = 20 * time.Second

// Now returns the broker's time.
func (s *Server) Now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }

// Advance puts the broker's clock forward, and returns once the delayed messages that are then due are in their queues.
// Checks and retries fall due as well. So do the leases of messages that a handler is still busy with, which then come again.
func (s *Server) Advance(d time.Duration) {
	s.t.Helper()
	s.ahead.Add(int64(d))
	select {
	case s.clockSteps <- struct{}{}:
	default:
	}
	now := s.Now().UnixMilli()
	s.await(func(ctx context.Context) error {
		held, err := s.holdings(ctx)
		if err == nil && held.NextDue != 0 && held.NextDue <= now {
			err = errors.New("a delayed message that is due has not been delivered")
		}
		return err
	})
}

// DropNextDecision has the next commit or rollback get lost on its way, without its sender knowing.
// The channel is closed when that has happened.
func (s *Server) DropNextDecision() (dropped <-chan struct{}) {
	done := make(chan struct{})
	s.drops <- done
	return done
}

func (s *Server) losesDecision() bool {
	select {
	case done := <-s.drops:
		close(done)
		return true
	default:
		return false
	}
}

// ForceCheck has the broker ask about every open half now, and returns how many there are.
func (s *Server) ForceCheck() int {
	s.t.Helper()
	count, err := s.admin.Recheck(s.t.Context(), "")
	s.must(err)
	return count
}

// SkipRetryDelays has a consumer group's failed messages come again at once, so that a test gets to a dead letter quickly.
func (s *Server) SkipRetryDelays(group string) {
	s.t.Helper()
	_, err := s.admin.UpdateGroup(s.t.Context(), group, func(settings *admin.GroupSettings) { settings.RetryDelays = []int64{0} })
	s.must(err)
}

// WaitDecided returns once no half is open. A commit that came after a rollback waits for an operator, and does not count.
func (s *Server) WaitDecided() {
	s.t.Helper()
	s.await(s.isDecided)
}

func (s *Server) isDecided(ctx context.Context) error {
	return s.admin.OpenHalves(ctx, s.brokerName, admin.HalfQuery{}, func(half admin.OpenHalf) error {
		if half.State == protocol.HalfLate {
			return nil
		}
		return fmt.Errorf("a half of the group %s is open; ForceCheck has it asked about", half.Group)
	})
}

// WaitDrained returns once no half is open, and some consumer groups are running and are done with all that is in their queues.
// It does not wait for delayed messages, among which are the retries of stock consumers unless their delays are skipped.
func (s *Server) WaitDrained(groups ...string) {
	s.t.Helper()
	s.await(func(ctx context.Context) error {
		// A handler can hand work on to a group that has just been looked at, so no message may have come meanwhile.
		before, err := s.holdings(ctx)
		for _, group := range groups {
			err = cmp.Or(err, s.isDrained(ctx, group))
		}
		err = cmp.Or(err, s.isDecided(ctx))
		if after, _ := s.holdings(ctx); err == nil && after.Enqueued != before.Enqueued {
			err = errors.New("messages keep coming")
		}
		return err
	})
}

func (s *Server) isDrained(ctx context.Context, group string) error {
	statuses, err := s.admin.Group(ctx, group)
	switch {
	case err != nil:
		return err
	case len(statuses[0].Members) == 0:
		return fmt.Errorf("the group %s has no members", group)
	case statuses[0].Lag > 0 || statuses[0].Handoffs > 0:
		return fmt.Errorf("the group %s is %d messages behind; if one of them fails, see SkipRetryDelays", group, statuses[0].Lag)
	default:
		return nil
	}
}

func (s *Server) holdings(ctx context.Context) (held protocol.DrainStatus, err error) {
	err = protocol.AskOnce(ctx, remoting.Dialer{}, s.broker, remoting.NewRequest(protocol.Drain, []byte("{}")), &held)
	return held, err
}

func (s *Server) await(condition func(context.Context) error) {
	s.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(2 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		err := condition(ctx)
		if cancel(); err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("escrowtest: after %v: %v", Patience, err)
		}
	}
}
