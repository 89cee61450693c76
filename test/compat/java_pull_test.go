package compat

import (
	"testing"

	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

type javaPullResult struct {
	PullStatus                            string
	NextBeginOffset, MinOffset, MaxOffset int64
	MsgFoundList                          []java.Delivery
}

func (s *javaScene) wantPulled(got javaPullResult, status string, next int64, bodies ...string) {
	s.t.Helper()
	want(s.t, "the status", got.PullStatus, status)
	want(s.t, "the next offset", got.NextBeginOffset, next)
	wantSame(s.t, "what was pulled", javaBodies(got.MsgFoundList), bodies)
}

func (s *javaScene) javaPullConsumer() javaObject {
	s.t.Helper()
	return s.start(s.configure(s.construct(java.PullConsumer, s.group), javaSettings{"ConsumerPullTimeoutMillis": javaTimeout}))
}

func TestJavaPullConsumer(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.fillTagged("paid", "shipped", "paid")
		c := s.javaPullConsumer()
		queues := javaGet[[]java.Queue](c, "fetchSubscribeMessageQueues", s.topic)
		want(t, "the number of queues", len(queues), 1)
		queue := queues[0]
		want(t, "the queue's ends", [2]int64{javaGet[int64](c, "minOffset", queue), javaGet[int64](c, "maxOffset", queue)}, [2]int64{0, 3})

		s.wantPulled(javaGet[javaPullResult](c, "pull", queue, "*", 0, 2), "FOUND", 2, "[paid]", "[shipped]")
		s.wantPulled(javaGet[javaPullResult](c, "pull", queue, "shipped", 0, 32), "FOUND", 3, "[shipped]")
		s.wantPulled(javaGet[javaPullResult](c, "pull", queue, "refunded", 0, 32), "NO_MATCHED_MSG", 3)
		s.wantPulled(javaGet[javaPullResult](c, "pull", queue, "*", 3, 32), "NO_NEW_MSG", 3)
		s.wantPulled(javaGet[javaPullResult](c, "pull", queue, "*", 9, 32), "OFFSET_ILLEGAL", 3)

		s.client.Send(s.message("late").After(cancelWindow))
		s.wantPulled(javaGet[javaPullResult](c, "pullBlockIfNotFound", queue, "*", 3, 32), "FOUND", 4, "late")

		c.do("updateConsumeOffset", queue, 2)
		c.keep("getDefaultMQPullConsumerImpl").keep("getOffsetStore").do("persist", queue)
		const fromBroker = true
		javaAwait(s.javaPullConsumer(), func(offset int64) bool { return offset == 2 }, "fetchConsumeOffset", queue, fromBroker)
	})
}

// litePullConsumer returns one that commits only when told to, and has yet to start.
func (s *javaScene) litePullConsumer() javaObject {
	s.t.Helper()
	return s.configure(s.construct(java.LitePullConsumer, s.group), javaSettings{"AutoCommit": false, "ConsumeFromWhere": "CONSUME_FROM_FIRST_OFFSET"})
}

func (s *javaScene) wantPolled(consumer javaObject, bodies ...string) {
	s.t.Helper()
	var got []java.Delivery
	rig.Eventually(s.t, func() error {
		got = append(got, javaGet[[]java.Delivery](consumer, "poll", 100)...)
		return atLeast("messages polled", len(got), len(bodies))
	})
	wantSame(s.t, "what was polled", javaBodies(got), bodies)
}

func TestJavaLitePullResumesAtItsCommit(t *testing.T) { inEachJava(t, testJavaLitePullResumes) }

func testJavaLitePullResumes(_ *testing.T, s *javaScene) {
	subscriber := func() javaObject {
		c := s.litePullConsumer()
		c.do("subscribe", s.topic, "paid || refunded")
		return s.start(c)
	}
	s.fillTagged("shipped", "paid")
	c := subscriber()
	s.wantPolled(c, "[paid]")
	c.do("commitSync")
	s.awaitGroupOffset(2)

	s.fillTagged("refunded")
	s.wantPolled(c, "[refunded]")
	c.do("shutdown")
	s.wantPolled(subscriber(), "[refunded]")
}

func TestJavaLitePullSeeksInAnAssignedQueue(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.topic = s.newTopic(2)
		s.fill("elsewhere")
		for _, body := range []string{"a", "b", "c"} {
			s.client.Send(wire.Message{Topic: s.topic, Queue: 1, Body: body})
		}
		c, queue := s.start(s.litePullConsumer()), s.queue(1)
		want(t, "the number of queues", len(javaGet[[]java.Queue](c, "fetchMessageQueues", s.topic)), 2)
		c.do("assign", []java.Queue{queue})
		s.wantPolled(c, "a", "b", "c")
		c.do("seek", queue, 1)
		s.wantPolled(c, "b", "c")
		c.do("seekToBegin", queue)
		s.wantPolled(c, "a", "b", "c")

		c.do("commitSync")
		rig.Eventually(t, func() error { return atLeast("the group's offset", s.client.GroupOffset(s.group, s.topic, 1), 3) })
		want(t, "the committed offset", javaGet[int64](c, "committed", queue), 3)
	})
}
