package compat

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// endings are the ways in which a broker goes down.
var endings = map[string]func(*rig.Server) error{"SIGTERM": (*rig.Server).Stop, "kill -9": (*rig.Server).Kill}

func (s *scene) restart(end func(*rig.Server) error) {
	s.t.Helper()
	rig.Must(s.t, end(s.broker))
	rig.Must(s.t, s.broker.Start())
	s.client = s.dial()
}

// Stock consumers do not heartbeat when they reconnect, and their pulls carry no filter.
func TestPullsGoOnAfterARestartWithoutAHeartbeat(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			failsOnRocketMQ(t, "it keeps subscriptions in memory alone")
			s := onOwnCluster(t, nil)
			s.client.JoinConsumers(s.group, s.topic, "b || d")
			s.fillTagged("a", "b", "c", "d")
			s.client.Do(wire.WriteOffset(s.group, s.topic, 0, 2))

			s.restart(end)
			rest := s.client.Read(wire.Pull{Topic: s.topic, Group: s.group, Offset: s.groupOffset()})
			wantSame(t, "what is left to pull", wire.Bodies(rest), []string{"[d]"})
		})
	}
}

func TestStockConsumerGoesOnAfterSIGTERM(t *testing.T) {
	failsOnRocketMQ(t, "it leaves held pulls unanswered, and the client waits 30 s for them")
	testStockConsumerGoesOn(t, (*rig.Server).Stop, beforeNextRefresh)
}

// The client does not notice that the socket of its held pull has closed, and would wait 30 s for it.
// But it flushes its offsets, and the broker then makes it start its queues afresh.
func TestStockConsumerGoesOnAfterAKill(t *testing.T) {
	limit := beforeNextRefresh
	if onRocketMQ { // It is in time only if it is back by the client's next rebalance.
		limit = rig.Patience
	}
	testStockConsumerGoesOn(t, (*rig.Server).Kill, limit)
}

func testStockConsumerGoesOn(t *testing.T, end func(*rig.Server) error, limit time.Duration) {
	s := onOwnCluster(t, nil)
	inbox := s.consumer(s.group, "*")
	start := time.Now() // The client's 30 s count from the pull that follows these messages.
	s.fill("a", "b")
	s.wantConsumed(inbox, "a", "b")
	s.awaitGroupOffset(2)

	s.restart(end)
	s.fill("c")
	rig.Within(t, limit, func() error { return atLeast("messages consumed", len(inbox.Messages()), 3) })
	if pause := time.Since(start); pause > limit {
		t.Fatalf("the consumer went on only after %v", pause)
	}
	s.wantConsumed(inbox, "a", "b", "c")
}

func TestStockConsumersOffsetsOutliveARestart(t *testing.T) {
	s := onOwnCluster(t, nil)
	s.fill("a")
	first := s.consumer(s.group, "*")
	s.awaitGroupOffset(1)
	rig.Must(t, first.Shutdown())

	s.restart((*rig.Server).Stop)
	s.fill("c")
	s.wantConsumed(s.consumer(s.group, "*"), "c")
}

func TestStoppingBrokerAnswersHeldPulls(t *testing.T) {
	failsOnRocketMQ(t, "it closes their connections")
	s := onOwnCluster(t, nil)
	reply := s.holdPull()
	rig.Must(t, s.broker.Stop())
	if pulled := reply(); pulled.Code != protocol.NothingToPull && pulled.Code != protocol.Unavailable {
		t.Fatalf("the pull got code %d: %s", pulled.Code, pulled.Remark)
	}
}

func TestDecisionsOutliveAKill(t *testing.T) {
	failsOnRocketMQ(t, "it acts on every commit, whatever was decided before")
	s := onOwnCluster(t, rig.Settings{"transactionTimeOut": "100", "transactionCheckInterval": "100"})
	committed, rolledBack := s.sendHalf("committed"), s.sendHalf("rolled back")
	open, provisional := s.sendHalf("open"), s.sendHalf("provisionally rolled back")
	s.client.Do(committed.Commit())
	s.client.Do(rolledBack.Rollback())
	s.client.Do(s.client.AwaitCheck(provisional, 1).Rollback())

	s.restart((*rig.Server).Kill)
	s.client.Call(committed.Commit())
	s.client.Call(rolledBack.Commit())
	s.client.JoinProducers(s.group)
	s.client.Do(s.client.AwaitCheck(open, 1).Commit())
	s.client.Do(provisional.Commit())
	s.wantQueue("committed", "open", "provisionally rolled back")
}
