package failover

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestWipedBrokerCatchesUpUnderLoad(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ size, wiped int }{
		"a slave of three":     {3, 2},
		"the founder of three": {3, 0},
		"the slave of a pair":  {2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startGroup(t, plan{size: test.size})
			tr := g.startTraffic(load.Options{Timers: true, CallTimeout: load.Impatient})
			tr.follow(g, 0)
			g.kill(test.wiped)
			rig.Must(t, os.RemoveAll(g.brokers[test.wiped].StoreDir))
			g.start(test.wiped)
			g.switchTo(test.wiped)
			tr.settle(g)
		})
	}
}

func TestDamagedSlaveHeals(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		victim       string
		foundByARead bool
	}{
		"in the open segment": {victim: "the last message"},
		"in a sealed segment": {victim: "order-001", foundByARead: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startGroup(t, plan{size: 3})
			g.switchTo(2) // It is then sure to have every message.
			client := g.dial(2)
			bodies := append(fill(client, "order"), "the last message")
			client.Send(wire.Message{Topic: topic, Body: "the last message"})
			g.switchTo(0)
			rig.Must(t, g.brokers[2].Stop())
			segment := filepath.Base(g.brokers[2].Flip(t, test.victim))

			if g.start(2); test.foundByARead {
				g.switchTo(2)
				if pulled := g.dial(2).Pull(wire.Pull{Topic: topic, Offset: 1}); len(pulled.Messages) > 0 {
					wantBodies(t, pulled.Messages[:1], bodies[1])
				}
			}
			rig.Eventually(t, func() error {
				if !g.setAside(2, "order-000") {
					return errors.New("the damaged log has not been set aside")
				}
				return nil
			})
			rig.WantMention(t, g.brokers[2].Log(), segment)
			g.switchTo(2)
			wantBodies(t, g.dial(2).Read(wire.Pull{Topic: topic}), bodies...)
		})
	}
}

func TestSlaveKeptAwayPastRetentionCatchesUp(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{settings: rig.Settings{"fileReservedTime": "1s", "retentionSchedule": "@every 1s"}})
	client := g.dial(0)
	rig.Must(t, g.brokers[2].Stop())
	open := client.SendHalf(wire.Message{Topic: "halves", Group: load.Group, Body: "half"})
	client.Send(wire.Message{Topic: "timers", ID: "distant", Body: "timer"}.After(time.Hour))
	bodies := slices.Concat(fill(client, "read"), fill(client, "read too"))
	read := int64(len(bodies))
	client.Do(wire.WriteOffset(load.Group, topic, 0, read))
	client.AwaitDeleted(topic, read)
	unread := fill(client, "unread")

	rig.Must(t, g.brokers[2].Start())
	g.switchTo(2)
	rig.WantMention(t, g.brokers[2].Log(), "retention has taken")
	client = g.dial(2)
	wantBodies(t, client.Read(wire.Pull{Topic: topic, Offset: client.GroupOffset(load.Group, topic, 0)}), unread...)
	client.Do(open.Commit())
	wantBodies(t, client.Read(wire.Pull{Topic: "halves"}), "half")
	if client.CancelTimers("timers", "distant") != 1 {
		t.Fatal("the timer is no longer pending")
	}
}

func TestStrangersAreRefused(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{size: 2})
	otherCluster := g.newBroker(rig.Settings{"brokerId": "2", "brokerClusterName": "other"})
	rig.WantMention(t, rig.Refusal(t, otherCluster.Start()), "cluster")
	sameID := g.newBroker(rig.Settings{"brokerId": "1"})
	rig.WantMention(t, rig.Refusal(t, sameID.Start()), "in use")
	g.wantMaster(0)
}

func TestRemovedSlaveExits(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{})
	_, err := g.order(0, protocol.RemoveSlave, protocol.MemberChange{BrokerID: new(int64(2))})
	rig.Must(t, err)
	removed := g.brokers[2]
	rig.Eventually(t, func() error {
		if removed.Running() {
			return errors.New("the removed slave still runs")
		}
		return nil
	})
	if exit, _ := errors.AsType[*rig.ExitError](removed.Stop()); exit.Code != 0 {
		t.Fatal(exit)
	}
	g.brokers = g.brokers[:2]
	awaitWrite(t, g.dial(g.awaitWhole()))
}
