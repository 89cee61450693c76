package compat

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
)

func (s *javaScene) orderlyConsumer(settings ...javaSettings) javaInbox {
	s.t.Helper()
	quick := javaSettings{"SuspendCurrentQueueTimeMillis": 50, "ConsumeThreadMin": 4, "ConsumeThreadMax": 4}
	return s.listen(s.construct(java.PushConsumer, s.group), javaOrderly, "*", append(settings, quick)...)
}

func TestJavaOrderlyConsumerRetriesInPlace(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.fill("created")
		s.client.Send(s.message("paid").With(javaFailures, 2))
		s.fill("shipped")
		s.orderlyConsumer().wantSequence("created", "paid", "paid", "paid", "shipped")
		s.awaitGroupOffset(3)
	})
}

func TestJavaOrderlyConsumerGivesUpPastItsLimit(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.createRetryTopic()
		s.client.Send(s.hopeless("paid"))
		s.fill("shipped")
		inbox := s.orderlyConsumer(javaSettings{"MaxReconsumeTimes": 2})
		s.wantDeadLetter("paid")
		inbox.wantSequence("paid", "paid", "paid", "shipped")
	})
}

// A consumer that is refused a queue's lease asks again at its next rebalance, 20 s later.
func TestJavaOrderHoldsAsConsumersComeAndGo(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		const queues = 4
		s.topic = s.newTopic(queues)
		var rounds int64
		sendUntilServed := func(inbox javaInbox, wanted int) {
			t.Helper()
			from := rounds
			rig.Eventually(t, func() error {
				s.fillQueues("step", queues)
				rounds++
				served := map[int]bool{}
				for _, d := range inbox.all() {
					if d.Offset >= from {
						served[d.Queue] = true
					}
				}
				return atLeast("queues served", len(served), wanted)
			})
		}
		first := s.orderlyConsumer()
		sendUntilServed(first, queues)
		second := s.orderlyConsumer()
		sendUntilServed(second, queues/2)
		first.do("shutdown")
		sendUntilServed(second, queues)

		rig.Eventually(t, func() error {
			all := slices.Concat(first.all(), second.all())
			slices.SortFunc(all, func(a, b java.Delivery) int { return cmp.Compare(a.Sequence, b.Sequence) })
			var next [queues]int64
			for _, d := range all {
				// A new owner may repeat what the last one had yet to report.
				want(t, fmt.Sprint("whether queue ", d.Queue, " skips to offset ", d.Offset), d.Offset > next[d.Queue], false)
				next[d.Queue] = max(next[d.Queue], d.Offset+1)
			}
			return atLeast("messages of the slowest queue", slices.Min(next[:]), rounds)
		})
	})
}
