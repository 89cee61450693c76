package scale

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestTenMillionPendingTimers(t *testing.T) {
	const pending, burst = 10_000_000, 100_000
	s := newScene(t, nil)
	s.createTopics("later", "burst")
	filled := s.sendMany(pending, func(i int) client.Message {
		m := numbered("later", i, 64)
		m.Keys, m.Delay = []string{fmt.Sprint("order-", i)}, time.Hour+rand.N(48*time.Hour)
		return m
	})
	t.Logf("%.0f timers stored a second, each with a key and in no order; the longest pause was %v", filled.rate(), filled.longestPause.Round(time.Millisecond))
	heap := s.heapMiB()
	require(t, heap < 500, "500 MiB", "%.0f MiB of heap", heap)

	second := time.Now().Add(5 * time.Second).Truncate(time.Millisecond)
	due := func(serial int) time.Time { return second.Add(time.Duration(serial%1000) * time.Millisecond) }
	s.sendMany(burst, func(i int) client.Message {
		m := numbered("burst", i, 256)
		m.DeliverAt = due(i)
		return m
	})
	var (
		got tally
		at  cursor
	)
	arrive := func(body []byte) error {
		if early := time.Until(due(serialOf(body))); early > 0 {
			return fmt.Errorf("timer %d came %v early", serialOf(body), early)
		}
		return got.add(body)
	}
	rig.Eventually(t, func() error {
		if s.readOn("burst", &at, arrive); got.count < burst {
			return fmt.Errorf("%d have come", got.count)
		}
		return nil
	})
	took := time.Since(second)
	report(t, took < 2*time.Second, "2 s", "100,000 that were due in one second were all read %v after its start", took.Round(time.Millisecond))

	t.Logf("serving %v after a kill", s.crash().Round(time.Millisecond))
	s.wantEachOnce(burst, "burst")
	s.wantEachOnce(0, "later")
	if cancelled, left := s.CancelTimers("later", "order-1234567"), s.metric("rocketmq_timing_messages"); cancelled != 1 || left != pending-1 {
		t.Fatalf("%d were cancelled by one key, and %.0f are left", cancelled, left)
	}
}
