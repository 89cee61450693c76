package compat

import (
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) groupOffset() int64 {
	s.t.Helper()
	return s.client.GroupOffset(s.group, s.topic, 0)
}

// awaitGroupOffset waits for a consumer to report that it has read up to offset.
func (s *scene) awaitGroupOffset(offset int64) {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return atLeast("the group's offset", s.groupOffset(), offset) })
}

func TestNewGroupStartsAtZero(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("before")
	want(t, "the offset", s.groupOffset(), 0)

	// So the client's default, "from last", misses nothing on a young topic.
	inbox, err := s.nameServers.StartInbox(s.group, s.topic, "*")
	s.wantConsumed(running(t, inbox, err), "before")
}

func TestNewGroupStartsAtZeroOnAnEmptyQueue(t *testing.T) {
	failsOnRocketMQ(t, `it answers "not found", so a message that comes before the client's next request is skipped`)
	want(t, "the offset", onAnyCluster(t).groupOffset(), 0)
}

func TestOffsetIsReadBackOnAnyConnection(t *testing.T) {
	s := onAnyCluster(t)
	s.fill(numbered("order", 5)...)
	s.client.JoinConsumers(s.group, s.topic, "*")
	for _, offset := range []int64{4, 2} {
		s.dial().Do(wire.WriteOffset(s.group, s.topic, 0, offset))
		want(t, "the offset", s.groupOffset(), offset)
	}
	want(t, "another group's offset", s.client.GroupOffset(newName("group"), s.topic, 0), 0)
}

func TestOffsetIsReadBackRightAfterAOneWayWrite(t *testing.T) {
	failsOnRocketMQ(t, "a pool of threads takes a connection's requests in any order")
	s := onAnyCluster(t)
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.fill(numbered("order", 10)...)
	for i := range int64(2000) {
		s.client.Notify(wire.WriteOffset(s.group, s.topic, 0, i%10))
		want(t, "the offset", s.groupOffset(), i%10)
	}
}

func TestPullCarriesAnOffset(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b", "c")
	s.client.Pull(wire.Pull{Topic: s.topic, Group: s.group, Filter: "*", Offset: 2, Commit: 2})
	s.awaitGroupOffset(2)
}

// The Go client writes -1 for a queue on which it has consumed nothing.
func TestNegativeOffsetIsIgnored(t *testing.T) {
	failsOnRocketMQ(t, "it stores the -1, and the group starts afresh")
	s := onAnyCluster(t)
	s.fill("a", "b")
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.client.Do(wire.WriteOffset(s.group, s.topic, 0, 2))
	s.client.Call(wire.WriteOffset(s.group, s.topic, 0, -1))
	want(t, "the offset", s.groupOffset(), 2)
}

func TestNextConsumerGoesOnWhereTheLastStopped(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b")
	first := s.consumer(s.group, "*")
	s.awaitGroupOffset(2)
	rig.Must(t, first.Shutdown())

	s.fill("c")
	s.wantConsumed(s.consumer(s.group, "*"), "c")
}
