package compat

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) orderedPop(invisible time.Duration) wire.Pop {
	return wire.Pop{Topic: s.topic, Group: s.group, Invisible: invisible, Ordered: true}
}

func TestOrderedPopWaitsForAllThatIsOut(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(2)
	s.fill("a", "b", "c")
	p := s.orderedPop(time.Hour)
	out := s.wantPopped(p, "a", "b")
	s.client.Do(out[0].Ack())
	s.wantNothingToPop(p, time.Second)
	s.client.Send(wire.Message{Topic: s.topic, Queue: 1, Body: "of another queue"})
	s.wantPopped(p, "of another queue")

	held := s.holdPop(p)
	s.client.Do(out[1].Ack())
	wantSame(t, "what the last acknowledgement brings", poppedBodies(held()), []string{"c"})
}

func TestOrderedPopRepeatsWhatHasLapsedBeforeItGoesOn(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b", "c")
	start := time.Now()
	s.wantPopped(s.orderedPop(time.Second), "a", "b")
	for _, body := range []string{"a", "b", "c"} {
		s.client.Do(s.wantPopped(s.orderedPop(time.Hour), body)[0].Ack())
		wantNoSooner(t, "the next delivery", time.Now(), start, time.Second)
	}
}

func TestOrderedRetriesComeOneAtATime(t *testing.T) {
	failsOnRocketMQ(t, "it repeats the whole batch")
	s := onAnyCluster(t)
	s.fill("a", "b", "c")
	first := s.wantPopped(s.orderedPop(time.Second), "a", "b")
	again := s.holdPop(s.orderedPop(time.Hour))()
	wantSame(t, "what comes again", poppedBodies(again), []string{"a"})
	want(t, "the count of retries", again[0].Reconsumes, 1)
	want(t, "the code for the first delivery's acknowledgement", s.client.Call(first[0].Ack()).Code, protocol.NoMessage)
	s.wantNothingToPop(s.orderedPop(time.Hour), 0)
}

// Java's push consumer never asks for order when it pops, and hands a batch to many threads.
func TestGroupsSettingMakesEveryPopOrdered(t *testing.T) {
	failsOnRocketMQ(t, "only its proxy reads the setting")
	s := onAnyCluster(t)
	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: true, Ordered: true, MaxRetries: 1})
	s.fill("a", "fails", "c")
	for _, body := range []string{"a", "fails", "fails", "c"} {
		got := s.holdPop(s.pop())()
		wantSame(t, "what is popped", poppedBodies(got), []string{body})
		s.wantNothingToPop(s.pop(), 0)
		if body == "fails" {
			s.client.Do(got[0].Hide(instantly))
		} else {
			s.client.Do(got[0].Ack())
		}
	}
	s.wantDeadLetterQueue("fails")
}
