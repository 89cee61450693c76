package compat

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// resize changes the number of the topic's queues, and waits until producers are told.
func (s *scene) resize(queues int32) {
	s.t.Helper()
	s.client.CreateTopic(s.topic, int(queues), protocol.PermReadWrite)
	rig.Eventually(s.t, func() error { return same("queues to write to", s.route(s.topic).Queues[0].WriteQueues, queues) })
}

// readAndStop gives the scene a topic with four queues, which its group has read to the end before it stopped.
func (s *scene) readAndStop() {
	s.t.Helper()
	s.topic = s.newTopic(4)
	inbox := s.startAt()
	s.sendEach(s.producer(), numbered("read", 4)...)
	for queue := range int32(4) {
		rig.Eventually(s.t, func() error { return same("the group's offset", s.client.GroupOffset(s.group, s.topic, queue), 1) })
	}
	rig.Must(s.t, inbox.Shutdown())
}

func TestGroupStoppedWhileItsTopicGrowsMissesNothing(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]func(*scene) []consumer.Option{
		"from the last": func(*scene) []consumer.Option { return nil },
		"from a time":   (*scene).fromNow,
	} {
		t.Run(name, func(t *testing.T) {
			s := onAnyCluster(t)
			s.readAndStop()
			s.resize(8)
			orders := numbered("order", 24)
			s.sendEach(s.producer(), orders...)
			want(t, "the length of the last queue", s.client.MaxOffset(s.topic, 7), 3)
			s.wantConsumed(s.startAt(options(s)...), orders...)
		})
	}
}

func TestAddedQueueStartsAtItsBeginningForAGroupThatHasOnlyJustRead(t *testing.T) {
	failsOnRocketMQ(t, "it stores no offset there, and leaves the start to the client")
	s := onAnyCluster(t)
	s.client.Join(wire.Member{Group: s.group, Topic: s.topic, From: protocol.FromTime})
	s.client.Notify(wire.WriteOffset(s.group, s.topic, 0, 0))
	s.resize(2)
	want(t, "the offset in the new queue", s.client.GroupOffset(s.group, s.topic, 1), 0)
}

func TestRetentionKeepsAnAddedQueueForAStoppedGroup(t *testing.T) {
	s := onQuickRetention(t, nil)
	s.client.Do(wire.WriteOffset(s.group, s.topic, 0, 0))
	s.resize(2)
	s.client.Send(wire.Message{Topic: s.topic, Queue: 1, Body: "order"})
	s.client.AwaitFlag(s.group, protocol.FlagHoldsSegments)
	s.wantConsumed(s.startAt(), "order")
}

func TestGroupStoppedWhileItsTopicShrinksMissesNothing(t *testing.T) {
	failsOnRocketMQ(t, "it refuses sends to the queues that were taken away, and drops them from the routes")
	s := onAnyCluster(t)
	s.readAndStop()
	orders, stale := numbered("order", 24), s.producer()
	s.sendEach(stale, orders[:8]...)
	s.resize(2)
	s.sendEach(s.producer(), orders[8:16]...)
	want(t, "the length of a queue that was taken away", s.client.MaxOffset(s.topic, 3), 3)
	s.sendEach(stale, orders[16:]...) // It goes by its old route for up to 30 s.
	s.wantConsumed(s.startAt(), orders...)
}

func TestLateSendToAQueueThatWasTakenAwayIsRead(t *testing.T) {
	failsOnRocketMQ(t, "it refuses the send")
	s := onAnyCluster(t)
	s.topic = s.newTopic(4)
	s.resize(2)
	s.client.Send(wire.Message{Topic: s.topic, Queue: 3, Body: "late"})
	want(t, "the code for a queue that it never had", s.client.Call(wire.Message{Topic: s.topic, Queue: 4, Body: "x"}.Request()).Code, protocol.BadParameter)
	rig.Eventually(t, func() error { return same("queues to read", s.route(s.topic).Queues[0].ReadQueues, 4) })
	s.wantConsumed(s.consumer(s.group, "*"), "late")
	wantSame(t, "what is popped", poppedBodies(s.client.Pop(wire.Pop{Topic: s.topic, Group: newName("group")})), []string{"late"})
	want(t, "the settings", s.topicConfig(), protocol.Topic{Name: s.topic, ReadQueues: 2, WriteQueues: 2, Perm: protocol.PermReadWrite})
}
