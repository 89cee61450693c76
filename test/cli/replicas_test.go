package cli

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const brokerName = "broker-a"

// startReplicas returns a cluster with one broker group, and that group's members by id. The first is the master.
func startReplicas(t *testing.T, size int, settings rig.Settings) (c *cluster, members []*rig.Server) {
	t.Parallel()
	c = &cluster{t: t, rig: rig.ForTest(t)}
	c.nameServers = c.startNameServer().NameServerAddr
	for id := range size {
		server, err := c.rig.Broker(settings.With(rig.Settings{"brokerId": strconv.Itoa(id)}), c.nameServers)
		rig.Must(t, err)
		rig.Must(t, server.Start())
		members = append(members, server)
	}
	c.awaitWhole(size)
	return c, members
}

func (c *cluster) awaitWhole(size int) {
	c.t.Helper()
	c.succeeds("is whole", "cluster", "wait", brokerName, "--members", strconv.Itoa(size), "--timeout", rig.Patience.String())
}

func (c *cluster) expectMaster(id int64) {
	c.t.Helper()
	if g := decoded[[]admin.BrokerGroup](c, "cluster", "status")[0]; *g.MasterID != id {
		c.t.Fatalf("the master is %d, not %d", *g.MasterID, id)
	}
}

func TestSwitchover(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]rig.Settings{"own addresses": nil, "one address": {"brokerGroupAddress": "127.0.0.1:1"}} {
		t.Run(name, func(t *testing.T) {
			c, _ := startReplicas(t, 3, settings)
			c.script("", 0, "Broker 2 would take over broker-a from broker 0.", "switchover.sh", brokerName, "2", "--dry-run")
			c.expectMaster(0)
			c.script("", 0, "Broker 2 has taken over", "switchover.sh", brokerName, "2")
			c.expectMaster(2)
			c.script("", 0, "already", "switchover.sh", brokerName, "2")
			c.script("", 1, "no such slave", "switchover.sh", brokerName, "7")
			c.awaitWhole(3)
			c.expectMaster(decoded[admin.Handover](c, "cluster", "switchover", brokerName).To)
		})
	}
}

func TestDeadSlaveIsReportedUntilItIsRemoved(t *testing.T) {
	c, members := startReplicas(t, 3, nil)
	c.script("", 0, "master", "status.sh")
	rig.Must(t, members[2].Kill())
	blame := "broker 2 of broker-a, at " + members[2].BrokerAddr + ", is down"
	c.script("", 1, blame, "status.sh", brokerName)
	c.fails(blame, "cluster", "wait", brokerName, "--timeout", "1s")

	c.succeeds("Would remove", "cluster", "remove", brokerName, "2", "--dry-run")
	c.fails(blame, "cluster", "status")
	c.succeeds("Removed broker 2", "cluster", "remove", brokerName, "2")
	c.succeeds("2 members", "cluster", "wait", brokerName)
}

func TestPromotingTheSurvivorOfAPair(t *testing.T) {
	c, members := startReplicas(t, 2, nil)
	c.succeeds("", "topic", "create", topic)
	wire.Dial(t, members[0].BrokerAddr).Send(wire.Message{Topic: topic, Body: "kept"})
	c.script("", 1, "has a master", "promote.sh", brokerName, "1", "--yes")
	rig.Must(t, members[0].Kill())

	c.script("", 1, "is down", "promote.sh", brokerName, "0", "--yes")
	c.script("", 0, "Nothing will be lost", "promote.sh", brokerName, "1", "--dry-run")
	c.script("n\n", 1, "nothing was changed", "promote.sh", brokerName, "1")
	c.fails("broker-a has no master", "cluster", "status")
	c.script("y\n", 0, "Broker 1 is the master", "promote.sh", brokerName, "1")
	wire.Dial(t, members[1].BrokerAddr).AwaitLength(topic, 1)

	rig.Must(t, members[0].Start())
	c.awaitWhole(2)
	c.expectMaster(1)
}

func TestPromotionRecommendsTheLongerLog(t *testing.T) {
	c, members := startReplicas(t, 3, rig.Settings{"brokerRole": "ASYNC_MASTER"})
	c.succeeds("", "topic", "create", topic)
	rig.Must(t, members[1].Stop())
	wire.Dial(t, members[0].BrokerAddr).Send(wire.Message{Topic: topic, Body: "only on 0 and 2"})
	rig.Eventually(t, func() error { return c.hasAllOfTheLog(2) })
	rig.Must(t, members[0].Kill())
	rig.Must(t, members[1].Start())

	c.succeeds("Broker 2 has more of the log", "cluster", "promote", brokerName, "1", "--dry-run")
	c.succeeds("may be lost", "cluster", "promote", brokerName, "2", "--yes")
	c.awaitWhole(2)
	c.expectMaster(2)
}

// hasAllOfTheLog returns nil once a member's log is as long as that of broker 0.
func (c *cluster) hasAllOfTheLog(id int) error {
	client, err := admin.New(admin.Config{NameServers: []string{c.nameServers}})
	rig.Must(c.t, err)
	g, err := client.BrokerGroup(c.t.Context(), brokerName)
	if err == nil && g.Members[id].LogEnd < g.Members[0].LogEnd {
		err = fmt.Errorf("broker %d is behind: %+v", id, g.Members)
	}
	return err
}
