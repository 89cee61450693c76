package failover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const topic = load.Topic

// cluster is a NameServer, for groups to be added to.
type cluster struct {
	t          *testing.T
	rig        *rig.Rig
	nameServer string
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	r := rig.ForTest(t)
	nameServer, err := r.NameServer()
	rig.Must(t, err)
	rig.Must(t, nameServer.Start())
	return &cluster{t: t, rig: r, nameServer: nameServer.NameServerAddr}
}

// plan says how a group is set up. The zero plan is a group of three.
type plan struct {
	name          string
	size          int
	settings      rig.Settings
	stableAddress bool
	partitionable bool
}

// group is the brokers of one name.
type group struct {
	*cluster
	name      string
	brokers   []*rig.Server // by brokerId
	balancer  *balancer     // if it has a stable address
	partition *partition    // if it is partitionable
}

func startGroup(t *testing.T, p plan) *group {
	t.Helper()
	return startCluster(t).addGroup(p)
}

// addGroup starts a group that has the load's topic.
func (c *cluster) addGroup(p plan) *group {
	c.t.Helper()
	g := &group{cluster: c, name: cmp.Or(p.name, rig.BrokerName)}
	settings := rig.Eventful.With(rig.Settings{"brokerName": g.name, "transactionRollbackGrace": "500"}).With(p.settings)
	if p.stableAddress {
		g.balancer = startBalancer(c.t)
		settings["brokerGroupAddress"] = g.balancer.address
	}
	if p.partitionable {
		settings["brokerIP2"] = peerHost
	}
	for id := range cmp.Or(p.size, 3) {
		own := rig.Settings{"brokerId": strconv.Itoa(id)}
		if id > 0 && settings["brokerRole"] != "" {
			own["brokerRole"] = "SLAVE"
		}
		g.brokers = append(g.brokers, c.newBroker(settings.With(own)))
		if p.stableAddress {
			g.balancer.add(g.brokers[id].BrokerAddr)
		}
	}
	if p.partitionable {
		g.partition = startPartition(c.t, g.brokers)
	}
	g.dial(g.start(g.ids()...)).CreateTopic(topic, load.Queues, protocol.PermReadWrite)
	return g
}

func (c *cluster) newBroker(settings rig.Settings) *rig.Server {
	c.t.Helper()
	broker, err := c.rig.Broker(settings, c.nameServer)
	rig.Must(c.t, err)
	return broker
}

// ids returns the brokerIds, but for some.
func (g *group) ids(except ...int) (ids []int) {
	for id := range g.brokers {
		if !slices.Contains(except, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (g *group) dial(id int) *wire.Client {
	g.t.Helper()
	return wire.Dial(g.t, g.brokers[id].BrokerAddr)
}

// start starts the brokers that the group lacks, and is then awaitWhole.
func (g *group) start(ids ...int) (master int) {
	g.t.Helper()
	for _, id := range ids {
		rig.Must(g.t, g.brokers[id].Start())
	}
	return g.awaitWhole()
}

// kill is kill -9, for all the given brokers at once.
func (g *group) kill(ids ...int) {
	g.t.Helper()
	killed := make(chan error, len(ids))
	for _, id := range ids {
		go func() { killed <- g.brokers[id].Kill() }()
	}
	for range ids {
		rig.Must(g.t, <-killed)
	}
}

func (g *group) order(id int, code int32, change protocol.MemberChange) (protocol.BrokerStatus, error) {
	return rig.Ask[protocol.BrokerStatus](g.t.Context(), g.brokers[id].BrokerAddr, wire.JSON(code, change))
}

func (g *group) status(id int) (protocol.BrokerStatus, error) {
	return g.order(id, protocol.GetBrokerStatus, protocol.MemberChange{})
}

// masterOf returns the status of the one of some brokers that they all take for the master.
func (g *group) masterOf(ids []int) (master protocol.BrokerStatus, _ error) {
	var named []int64
	for _, id := range ids {
		status, err := g.status(id)
		if err != nil {
			return master, err
		}
		if status.MasterID == nil {
			return master, fmt.Errorf("the broker %d knows no master", id)
		}
		if named = append(named, *status.MasterID); *status.MasterID == status.BrokerID {
			master = status
		}
	}
	if master.MasterID == nil || len(slices.Compact(slices.Clone(named))) > 1 {
		return master, fmt.Errorf("the brokers %v take %v for the master", ids, named)
	}
	return master, nil
}

// awaitMaster waits until some brokers agree that one of them is the master.
func (g *group) awaitMaster(among []int) (master int) {
	g.t.Helper()
	rig.Eventually(g.t, func() error {
		status, err := g.masterOf(among)
		master = int(status.BrokerID)
		return err
	})
	return master
}

// awaitWhole waits until every broker plays its full part.
func (g *group) awaitWhole() (master int) {
	g.t.Helper()
	rig.Eventually(g.t, func() error {
		status, err := g.masterOf(g.ids())
		lags := func(m protocol.MemberStatus) bool { return !m.Alive || !m.CaughtUp || !m.Voter && !status.AsyncSlaves }
		if err == nil && (len(status.Members) != len(g.brokers) || slices.ContainsFunc(status.Members, lags)) {
			err = fmt.Errorf("the members are %+v", status.Members)
		}
		master = int(status.BrokerID)
		return err
	})
	return master
}

// awaitNoMaster waits until a broker has noticed that it has none.
func (g *group) awaitNoMaster(id int) {
	g.t.Helper()
	rig.Eventually(g.t, func() error {
		status, err := g.status(id)
		if err == nil && status.MasterID != nil {
			err = errors.New("the broker still has a master")
		}
		return err
	})
}

// switchTo makes a broker of a whole group its master.
func (g *group) switchTo(id int) {
	g.t.Helper()
	_, err := g.order(g.awaitWhole(), protocol.Switchover, protocol.MemberChange{BrokerID: new(int64(id))})
	rig.Must(g.t, err)
	g.wantMaster(id)
}

func (g *group) wantMaster(id int) {
	g.t.Helper()
	if master := g.awaitWhole(); master != id {
		g.t.Fatalf("the master is %d, want %d", master, id)
	}
}

// holdings returns what the group has yet to deliver.
func (g *group) holdings(master int) (protocol.DrainStatus, error) {
	return rig.Ask[protocol.DrainStatus](g.t.Context(), g.brokers[master].BrokerAddr, wire.JSON(protocol.Drain, protocol.DrainRequest{}))
}
