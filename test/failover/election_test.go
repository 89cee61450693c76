package failover

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestMasterKilledAgainAndAgain(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{stableAddress: true})
	tr := g.startTraffic(load.Options{Timers: true, CallTimeout: load.Impatient})
	var takeovers []time.Duration
	for range 20 {
		master := g.awaitWhole()
		probe := g.dial(g.ids(master)[0])
		tr.follow(g, master)
		killed := time.Now()
		g.kill(master)
		awaitWrite(t, probe)
		takeovers = append(takeovers, time.Since(killed).Round(time.Millisecond))
		g.start(master)
	}
	load.WantConsumed(t, g.nameServer, load.Bodies(tr.settle(g)))
	t.Logf("a new master took writes after %v", slices.Sorted(slices.Values(takeovers)))
}

func TestWholeGroupKilledAtOnce(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{})
	tr := g.startTraffic(load.Options{Timers: true, CallTimeout: load.Impatient})
	for range 5 {
		tr.follow(g, g.awaitWhole())
		g.kill(g.ids()...)
		g.start(g.ids()...)
	}
	load.WantConsumed(t, g.nameServer, load.Bodies(tr.settle(g)))
}

func TestIsolatedMasterAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{partitionable: true})
	tr := g.startTraffic(load.Options{Timers: true, CallTimeout: load.Impatient})
	for round := range 3 {
		master := g.awaitWhole()
		client := g.dial(master)
		tr.follow(g, master)

		heal := g.partition.isolate(t, master)
		// These are in no history, so it would count as a violation if one came to light.
		wantSendRefused(t, client, fmt.Sprint("while-master-", round))
		awaitWrite(t, g.dial(g.awaitMaster(g.ids(master))))
		g.awaitNoMaster(master)
		wantSendRefused(t, client, fmt.Sprint("while-alone-", round))
		for _, entry := range g.contents(master) {
			tr.Observe(entry)
		}
		heal()
	}
	load.WantConsumed(t, g.nameServer, load.Bodies(tr.settle(g)))
}

func TestSlaveWithNoMasterServesReadsAndRefusesSends(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{size: 2})
	client := g.dial(1)
	bodies := fill(client, "order")
	client.Do(wire.WriteOffset(load.Group, topic, 0, 7))
	client.Send(wire.Message{Topic: "other", Body: "tells the slave that all before is committed"})
	g.kill(0)

	for range 2 { // While it still hopes for a master, and afterwards.
		began := time.Now()
		wantSendRefused(t, client, "refused")
		t.Logf("a send was refused after %v", time.Since(began).Round(time.Millisecond))
	}
	wantBodies(t, client.Read(wire.Pull{Topic: topic}), bodies...)
	if offset := client.GroupOffset(load.Group, topic, 0); offset != 7 {
		t.Errorf("the group's offset is %d, want 7", offset)
	}

	g.start(0)
	awaitWrite(t, client)
	wantBodies(t, client.Contents(topic), bodies...)
}

// Clients dial the store host of a message to hand it back or to look it up.
func TestMessageNamesALiveStoreHostAfterAKill(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{})
	receipt := g.dial(0).Send(wire.Message{Topic: topic, Body: "order"}.With(message.PropertyKeys, "order-1"))
	g.kill(0)
	client := g.dial(g.awaitMaster(g.ids(0)))
	awaitWrite(t, client)

	found := client.Find(wire.Query{Topic: topic, Key: "order-1"})
	wantBodies(t, found, "order")
	viewed, err := wire.Dial(t, found[0].StoreHost.String()).View(topic, receipt.Position)
	rig.Must(t, err)
	wantBodies(t, []message.Message{viewed}, "order")
}

func TestRoutesKeepAMasterThroughAnElection(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{})
	nameServer := wire.Dial(t, g.nameServer)
	routedMaster := func() string {
		var route protocol.Route
		rig.Must(t, protocol.DecodeBody(nameServer.Do(remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic))), &route))
		want := protocol.RouteQueues{BrokerName: g.name, ReadQueues: load.Queues, WriteQueues: load.Queues, Perm: protocol.PermReadWrite}
		if !slices.Equal(route.Queues, []protocol.RouteQueues{want}) || route.Brokers[0].Addresses[protocol.MasterID] == "" {
			t.Fatalf("the route is %+v", route)
		}
		return route.Brokers[0].Addresses[protocol.MasterID]
	}
	// awaitRouted looks at the route all the while.
	awaitRouted := func(among []int) (master int) {
		rig.Eventually(t, func() error {
			routed := routedMaster()
			status, err := g.masterOf(among)
			if master = int(status.BrokerID); err == nil && routed != g.brokers[master].BrokerAddr {
				err = fmt.Errorf("the route's master is %s, and not the broker %d", routed, master)
			}
			return err
		})
		return master
	}

	g.kill(0)
	second := awaitRouted(g.ids(0))
	g.kill(second)
	last := g.ids(0, second)[0]
	g.awaitNoMaster(last)
	if routed := routedMaster(); routed != g.brokers[last].BrokerAddr {
		t.Fatalf("the route's master is %s, and not the only broker left", routed)
	}
	rig.Must(t, g.brokers[0].Start())
	awaitRouted(g.ids(second))
}
