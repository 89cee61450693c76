package compat

import (
	"fmt"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// onTwoOfEach returns a scene with two NameServers, and a topic with one queue on each of two broker groups.
func onTwoOfEach(t *testing.T) (s *scene, nameServers, brokers [2]*rig.Server) {
	t.Helper()
	r := ownRig(t)
	nameServers = [2]*rig.Server{startNameServer(t, r), startNameServer(t, r)}
	addresses := stock.NameServers{nameServers[0].NameServerAddr, nameServers[1].NameServerAddr}
	// Routes must be sorted by name, whichever broker came first.
	brokers[1], brokers[0] = startBroker(t, r, "broker-b", addresses...), startBroker(t, r, "broker-a", addresses...)

	s = newScene(t, cluster{nameServers: addresses, brokerAddr: brokers[1].BrokerAddr})
	wire.Dial(t, brokers[0].BrokerAddr).CreateTopic(s.topic, 1, protocol.PermReadWrite)
	s.awaitRoute(s.topic, brokers[0].BrokerAddr)
	return s, nameServers, brokers
}

// awaitBrokers waits until every NameServer lists just so many broker groups for the scene's topic.
func (s *scene) awaitBrokers(n int) {
	s.t.Helper()
	for _, nameServer := range s.nameServers {
		rig.Eventually(s.t, func() error {
			route, err := rig.Route(s.t.Context(), nameServer, s.topic)
			if err == nil && (len(route.Brokers) != n || len(route.Queues) != n) {
				return fmt.Errorf("the route is %+v, want %d broker groups", route, n)
			}
			return err
		})
	}
}

func TestTopicSpreadsOverBrokerGroups(t *testing.T) {
	s, _, brokers := onTwoOfEach(t)
	orders := numbered("order", 20)
	p := s.transactionProducer(always(stock.Commit, stock.Unknown))
	for _, body := range orders {
		s.transact(p, s.stockMessage(body))
	}
	s.wantConsumed(s.consumer(s.group, "*"), orders...)
	for _, broker := range brokers {
		want(t, "a broker's share", wire.Dial(t, broker.BrokerAddr).MaxOffset(s.topic, 0), 10)
	}
	if !onRocketMQ { // Its routes are in no set order.
		route := s.route(s.topic)
		want(t, "the first of the brokers", route.Brokers[0].Name, "broker-a")
		want(t, "the first of the queues", route.Queues[0].BrokerName, "broker-a")
	}
}

func TestNameServersComeAndGo(t *testing.T) {
	s, nameServers, _ := onTwoOfEach(t)
	rig.Must(t, nameServers[0].Kill())
	s.sendEach(s.producer(), "one is down")
	createdMeanwhile := newName("topic")
	s.client.CreateTopic(createdMeanwhile, 1, protocol.PermReadWrite)

	rig.Must(t, nameServers[1].Restart())
	rig.Must(t, nameServers[0].Start())
	s.awaitBrokers(2)
	s.awaitRoute(createdMeanwhile, s.brokerAddr)
	s.sendEach(s.producer(), "both are back")
	s.wantConsumed(s.consumer(s.group, "*"), "one is down", "both are back")
}

func TestBrokerThatEndsLeavesTheRoutes(t *testing.T) {
	s, _, brokers := onTwoOfEach(t)
	for _, end := range []func() error{brokers[0].Stop, brokers[0].Kill} {
		rig.Must(t, end())
		s.awaitBrokers(1)
		s.sendEach(s.producer(), numbered("order", 4)...)

		rig.Must(t, brokers[0].Start())
		s.awaitBrokers(2)
	}
}
