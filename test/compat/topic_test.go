package compat

import (
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/admin"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// beforeNextRefresh is a deadline that a stock client misses if it has to wait for its next
// route refresh or heartbeat, or for a pull to time out. Each of those takes 30 s.
const beforeNextRefresh = 25 * time.Second

func routeRequest(topic string) *remoting.Command {
	return remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic))
}

func (s *scene) route(topic string) protocol.Route {
	s.t.Helper()
	route, err := rig.Route(s.t.Context(), s.nameServers[0], topic)
	rig.Must(s.t, err)
	return route
}

func (s *scene) wantNoRoute(topic string) {
	s.t.Helper()
	want(s.t, "the reply to a request for the route", s.nameServer().Call(routeRequest(topic)).Code, protocol.NoTopic)
}

func TestFirstSendCreatesItsTopic(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = newName("topic")
	s.wantNoRoute(s.topic)
	orders := numbered("order", 20)
	s.sendEach(s.producer(), orders...)
	s.awaitRoute(s.topic, s.brokerAddr)
	s.wantConsumed(s.consumer(s.group, "*"), orders...)
}

func TestFirstHalfCreatesItsTopic(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = newName("topic")
	s.client.Do(s.sendHalf("order").Commit())
	s.wantQueue("order")
}

func TestCreatedTopicIsRoutableAtOnce(t *testing.T) {
	s := onAnyCluster(t)
	nameServer := wire.Dial(t, s.nameServers[0])
	for range 50 {
		byRequest, bySend := newName("topic"), newName("topic")
		s.client.CreateTopic(byRequest, 3, protocol.PermReadWrite)
		nameServer.Do(routeRequest(byRequest))
		s.client.Send(wire.Message{Topic: bySend, Body: "order"})
		nameServer.Do(routeRequest(bySend))
	}
}

func TestStockAdminCreatesAndWidensATopic(t *testing.T) {
	s := onAnyCluster(t)
	a, topic := s.admin(), newName("topic")
	for _, queues := range []int{3, 6} {
		rig.Must(t, a.CreateTopic(t.Context(), admin.WithTopicCreate(topic), admin.WithBrokerAddrCreate(s.brokerAddr),
			admin.WithReadQueueNums(queues+1), admin.WithWriteQueueNums(queues)))
		rig.Eventually(t, func() error {
			route, err := rig.Route(t.Context(), s.nameServers[0], topic)
			if err != nil {
				return err
			}
			return atLeast("queues to read", int(route.Queues[0].ReadQueues), queues+1)
		})
	}
	writable, err := a.FetchPublishMessageQueues(t.Context(), topic)
	rig.Must(t, err)
	want(t, "the number of queues that the client may write to", len(writable), 6)
}

func TestConsumerStartsBeforeItsTopicExists(t *testing.T) {
	failsOnRocketMQ(t, "the topic has no route, so the Go consumer does not start")
	s := onAnyCluster(t)
	s.topic = newName("topic")
	inbox, orders := s.consumer(s.group, "*"), numbered("order", 20)
	s.sendEach(s.producer(), orders...)
	rig.Within(t, beforeNextRefresh, func() error { return atLeast("messages consumed", len(inbox.Messages()), len(orders)) })
	s.wantConsumed(inbox, orders...)
}

// Clients ask for it before their first heartbeat, and then not for 30 s.
func TestRetryTopicHasARouteBeforeItExists(t *testing.T) {
	failsOnRocketMQ(t, "the group's first heartbeat creates the topic")
	s := onAnyCluster(t)
	want(t, "the number of queues", s.route(protocol.RetryPrefix + s.group).Queues[0].ReadQueues, 1)
}

func TestClusterNameHasARoute(t *testing.T) {
	s := onAnyCluster(t)
	rig.Must(t, rig.InRoute(t.Context(), s.nameServers[0], s.route(s.topic).Brokers[0].Cluster, s.brokerAddr))
}

func TestWithoutAutoCreationTopicsMustBeCreated(t *testing.T) {
	s := onOwnCluster(t, rig.Settings{"autoCreateTopicEnable": "false", "brokerClusterName": "Shop"})
	rig.Must(t, rig.InRoute(t.Context(), s.nameServers[0], "Shop", s.brokerAddr))
	p := s.producer()
	s.sendEach(p, "order")

	s.topic = newName("topic")
	want(t, "the reply to a send", s.client.Call(s.message("order").Request()).Code, protocol.NoTopic)
	want(t, "the reply to a pull", s.client.Pull(wire.Pull{Topic: s.topic}).Code, protocol.NoTopic)
	if _, err := p.SendSync(t.Context(), s.stockMessage("order")); err == nil {
		t.Error("a stock producer sent to a topic that does not exist")
	}
	if _, err := s.nameServers.StartInbox(s.group, s.topic, "*"); err == nil {
		t.Error("a stock consumer started on a topic that does not exist")
	}
	s.wantNoRoute(s.topic)
}
