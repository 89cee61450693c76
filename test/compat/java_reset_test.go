package compat

import (
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
)

// javaHistory is a topic in each of whose queues one message came before a moment, and one after.
type javaHistory struct {
	*javaScene
	before, after []string
	moment        time.Time
}

const javaHistoryQueues = 4

func (s *javaScene) newHistory() javaHistory {
	s.t.Helper()
	s.topic = s.newTopic(javaHistoryQueues)
	h := javaHistory{javaScene: s, before: s.fillQueues("before", javaHistoryQueues)}
	h.moment = s.nextMillisecond()
	h.after = s.fillQueues("after", javaHistoryQueues)
	return h
}

// wantAllRead waits until a consumer has read the history, and has said so.
func (h javaHistory) wantAllRead(inbox javaInbox) {
	h.t.Helper()
	inbox.wantBodies(slices.Concat(h.before, h.after)...)
	for queue := range int32(javaHistoryQueues) {
		rig.Eventually(h.t, func() error { return atLeast("the group's offset", h.client.GroupOffset(h.group, h.topic, queue), 2) })
	}
}

// javaReset resets the scene's group, and returns its new offsets.
func (s *javaScene) javaReset(moment time.Time) java.ByQueue[int64] {
	s.t.Helper()
	const forwardsToo = true
	return javaGet[java.ByQueue[int64]](s.javaAdmin(), "resetOffsetByTimestamp", s.topic, s.group, moment.UnixMilli(), forwardsToo)
}

// reset sends the group back to the moment.
func (h javaHistory) reset() {
	h.t.Helper()
	offsets := h.javaReset(h.moment)
	for queue := range javaHistoryQueues {
		want(h.t, "the new offset", offsets[h.queue(queue)], 1)
	}
}

func TestJavaResetOfARunningGroup(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		h := s.newHistory()
		inbox := s.javaConsumer(s.group)
		h.wantAllRead(inbox)
		h.reset()
		inbox.wantBodies(slices.Concat(h.before, h.after, h.after)...)
	})
}

func TestJavaResetOfAStoppedGroup(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		h := s.newHistory()
		inbox := s.javaConsumer(s.group)
		h.wantAllRead(inbox)
		inbox.do("shutdown")
		h.reset()
		s.javaConsumer(s.group).wantBodies(h.after...)
	})
}

func TestJavaResetOfABroadcastingGroup(t *testing.T) {
	failsOnRocketMQ(t, "not every member is sent back")
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		h := s.newHistory()
		members := []javaInbox{s.javaConsumer(s.group, javaBroadcasting), s.javaConsumer(s.group, javaBroadcasting)}
		for _, inbox := range members {
			inbox.wantBodies(slices.Concat(h.before, h.after)...)
		}
		h.reset()
		for _, inbox := range members {
			inbox.wantBodies(slices.Concat(h.before, h.after, h.after)...)
		}
	})
}

func TestJavaResetOfAGroupThatPops(t *testing.T) {
	h := inJava(t, java5).newHistory()
	inbox := h.popConsumers(1)[0]
	h.wantAllRead(inbox)
	h.reset()
	inbox.wantBodies(slices.Concat(h.before, h.after, h.after)...)
}

func TestJavaResetOfALitePullConsumer(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.fill("before")
		moment := s.nextMillisecond()
		s.fill("after")
		c := s.litePullConsumer()
		c.do("subscribe", s.topic, "*")
		s.wantPolled(s.start(c), "before", "after")
		c.do("commitSync")
		s.awaitGroupOffset(2)

		want(t, "the new offset", s.javaReset(moment)[s.queue(0)], 1)
		s.wantPolled(c, "after")
	})
}
