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
	h.moment = s.passMoment(time.Millisecond)
	h.after = s.fillQueues("after", javaHistoryQueues)
	return h
}

// readAll returns a consumer that has read the history, and has said so.
func (h javaHistory) readAll() javaInbox {
	h.t.Helper()
	inbox := h.javaConsumer(h.group)
	inbox.wantBodies(slices.Concat(h.before, h.after)...)
	for queue := range int32(javaHistoryQueues) {
		rig.Eventually(h.t, func() error { return atLeast("the group's offset", h.client.GroupOffset(h.group, h.topic, queue), 2) })
	}
	return inbox
}

// reset sends the group back to the moment.
func (h javaHistory) reset() {
	h.t.Helper()
	const backwardsToo = true
	offsets := javaGet[java.ByQueue[int64]](h.javaAdmin(), "resetOffsetByTimestamp", h.topic, h.group, h.moment.UnixMilli(), backwardsToo)
	for queue := range javaHistoryQueues {
		want(h.t, "the new offset", offsets[h.queue(queue)], 1)
	}
}

func TestJavaResetOfARunningGroup(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		h := s.newHistory()
		inbox := h.readAll()
		h.reset()
		inbox.wantBodies(slices.Concat(h.before, h.after, h.after)...)
	})
}

func TestJavaResetOfAStoppedGroup(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		h := s.newHistory()
		h.readAll().do("shutdown")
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
