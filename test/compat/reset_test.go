package compat

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// resetTo is the reset of the scene's group to an offset in the first queue.
func (s *scene) resetTo(offset int64) wire.Reset {
	return wire.Reset{Group: s.group, Topic: s.topic, Offset: offset}
}

func (s *scene) resetToTime(at time.Time) wire.Reset {
	return wire.Reset{Group: s.group, Topic: s.topic, Time: at}
}

// haveRead makes the scene's client a member of its group, which has read a queue of n messages.
func (s *scene) haveRead(n int) {
	s.t.Helper()
	s.fill(numbered("order", n)...)
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.client.Do(wire.WriteOffset(s.group, s.topic, 0, int64(n)))
}

// keepSending sends to all queues in turn until it is stopped.
func (s *scene) keepSending() (stop func()) {
	s.t.Helper()
	p := s.producer()
	ctx, cancel := context.WithCancel(s.t.Context())
	var sender sync.WaitGroup
	sender.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
			if _, err := p.SendSync(context.Background(), s.stockMessage("busy")); err != nil {
				s.t.Error(err)
			}
		}
	})
	stop = func() {
		cancel()
		sender.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func TestResetOfABusyGroupReplaysEveryQueue(t *testing.T) {
	const queues, kept = 4, 5
	s := onAnyCluster(t)
	s.topic = s.newTopic(queues)
	members := []*stock.Inbox{s.consumer(s.group, "*"), s.consumer(s.group, "*")}
	s.sendEach(s.producer(), numbered("before", queues*kept)...)
	target, stop := s.nextMillisecond(), s.keepSending()
	for queue := range int32(queues) {
		rig.Eventually(t, func() error {
			return atLeast("the group's offset", s.client.GroupOffset(s.group, s.topic, queue), kept+20)
		})
	}

	began := time.Now()
	want(t, "the new offsets", fmt.Sprint(s.client.Reset(s.resetToTime(target))), "map[0:5 1:5 2:5 3:5]")
	// awaitReplayed waits until a queue has been delivered since the reset, from the target up to an offset.
	awaitReplayed := func(queue int32, end int64) {
		t.Helper()
		rig.Eventually(t, func() error {
			since := map[int64]bool{}
			for _, d := range append(members[0].Messages(), members[1].Messages()...) {
				if d.Queue.QueueId == int(queue) && d.ArrivedAt.After(began) && d.QueueOffset < end {
					want(t, "whether a replayed message is from before the target", d.QueueOffset < kept, false)
					since[d.QueueOffset] = true
				}
			}
			return atLeast(fmt.Sprint("messages replayed of queue ", queue), int64(len(since)), end-kept)
		})
	}
	for queue := range int32(queues) {
		awaitReplayed(queue, kept+20)
	}
	stop()
	for queue := range int32(queues) {
		awaitReplayed(queue, s.client.MaxOffset(s.topic, queue))
	}
}

func TestResetOfAnIdleGroupNeedsNoNewMessage(t *testing.T) {
	s := onAnyCluster(t)
	inbox := s.idleConsumer()
	s.client.Reset(s.resetTo(0))
	s.wantConsumed(inbox, "ready", "ready")
}

func TestResetOfAStoppedGroup(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a")
	target := s.nextMillisecond()
	s.fill("b", "c")
	first := s.consumer(s.group, "*")
	s.awaitGroupOffset(3)
	rig.Must(t, first.Shutdown())

	s.client.Reset(s.resetToTime(target))
	s.wantConsumed(s.consumer(s.group, "*"), "b", "c")
}

func TestResetTargets(t *testing.T) {
	s := onAnyCluster(t)
	start := s.nextMillisecond()
	s.haveRead(5)
	for _, test := range []struct {
		reset  wire.Reset
		offset int64
	}{
		{s.resetToTime(start.Add(-time.Hour)), 0},
		{s.resetToTime(wire.End), 5},
		{s.resetTo(2), 2},
		{s.resetToTime(start.Add(time.Hour)), 5},
	} {
		want(t, fmt.Sprintf("the reply to %+v", test.reset), s.client.Reset(test.reset)[0], test.offset)
		want(t, "the group's offset", s.groupOffset(), test.offset)
	}
}

func TestResetOfOneQueueLeavesTheRest(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(2)
	s.haveRead(3)
	s.client.Send(wire.Message{Topic: s.topic, Queue: 1, Body: "other"})
	s.client.Do(wire.WriteOffset(s.group, s.topic, 1, 1))
	bystander := newName("group")
	s.dial().JoinConsumers(bystander, s.topic, "*")
	s.client.Do(wire.WriteOffset(bystander, s.topic, 0, 3))

	want(t, "the new offsets", fmt.Sprint(s.client.Reset(s.resetTo(1))), "map[0:1]")
	want(t, "the other queue's offset", s.client.GroupOffset(s.group, s.topic, 1), 1)
	want(t, "another group's offset", s.client.GroupOffset(bystander, s.topic, 0), 3)
}

func TestResetThatIsNotForcedOnlyMovesBack(t *testing.T) {
	failsOnRocketMQ(t, "it forces every reset")
	s := onAnyCluster(t)
	s.haveRead(2)
	s.fill("unread")
	for _, test := range []struct {
		at     time.Time
		offset int64
	}{{time.Now().Add(time.Hour), 2}, {time.Now().Add(-time.Hour), 0}} {
		s.client.Reset(wire.Reset{Group: s.group, Topic: s.topic, Time: test.at, OnlyBack: true})
		want(t, "the group's offset", s.groupOffset(), test.offset)
	}
}

// Members go on writing their old offsets for up to 10 s after they have been told.
func TestResetHoldsAgainstStaleCommits(t *testing.T) {
	failsOnRocketMQ(t, "it tells only the next pull, and then takes any commit")
	s := onAnyCluster(t)
	s.haveRead(10)
	s.dial().Reset(s.resetTo(2))
	stale, current := wire.Pull{Topic: s.topic, Group: s.group, Offset: 10, Commit: 10}, wire.Pull{Topic: s.topic, Group: s.group, Offset: 2, Max: 3}
	for range 2 {
		pulled := s.client.Pull(stale)
		want(t, "the code and the next offset", [2]int64{int64(pulled.Code), pulled.Next}, [2]int64{int64(protocol.OffsetMoved), 2})
		s.client.Notify(wire.WriteOffset(s.group, s.topic, 0, 10))
		want(t, "the group's offset", s.groupOffset(), 2)
	}

	want(t, "the next offset", s.client.Pull(current).Next, 5)
	s.client.Notify(wire.WriteOffset(s.group, s.topic, 0, 10))
	want(t, "the offset after a stale commit", s.groupOffset(), 2)
	s.client.Notify(wire.WriteOffset(s.group, s.topic, 0, 5))
	want(t, "the offset after a commit of what was replayed", s.groupOffset(), 5)
}

func TestOperatorsOffsetOverridesAReset(t *testing.T) {
	failsOnRocketMQ(t, "it ignores every write of the offset until the next pull")
	s := onAnyCluster(t)
	s.haveRead(10)
	s.client.Reset(s.resetTo(2))
	s.dial().Do(wire.WriteOffset(s.group, s.topic, 0, 7))
	want(t, "the group's offset", s.groupOffset(), 7)
	want(t, "the code of a pull from there", s.client.Pull(wire.Pull{Topic: s.topic, Group: s.group, Offset: 7}).Code, protocol.Success)
}

// The consumer has fetched all of a short queue, so its next pull is from the target. On a long one it has stopped pulling.
func TestResetFreesAConsumerThatIsStuckOnAMessage(t *testing.T) {
	for _, backlog := range []int{20, 1500} {
		t.Run(fmt.Sprint(backlog), func(t *testing.T) {
			s := onAnyCluster(t)
			s.fill(numbered("order", backlog)...)
			isPoison := func(m *primitive.MessageExt) bool { return m.QueueOffset == 0 }
			inbox := s.subscribe(s.group, stock.Subscription{Orderly: true, Fails: isPoison},
				consumer.WithMaxReconsumeTimes(1<<30), consumer.WithSuspendCurrentQueueTimeMillis(100*time.Millisecond))
			rig.Eventually(t, func() error { return atLeast("the attempts", len(inbox.Messages()), 5) })
			s.client.Reset(s.resetToTime(wire.End))
			s.fill("after")
			s.awaitGroupOffset(int64(backlog) + 1)
			want(t, "what was delivered", fmt.Sprint(slices.Compact(inbox.Bodies())), fmt.Sprint([]string{"after", numbered("order", 1)[0]}))
		})
	}
}
