package compat

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestNamespacesKeepTopicsAndGroupsApart(t *testing.T) {
	s := onQuickCluster(t)
	inboxes := map[string]*stock.Inbox{}
	for _, namespace := range []string{"shop", "bank"} {
		for _, topic := range []string{namespace + "%" + s.topic, protocol.RetryPrefix + namespace + "%" + s.group} {
			s.client.CreateTopic(topic, 1, protocol.PermReadWrite)
			s.awaitRoute(topic, s.brokerAddr)
		}
		inboxes[namespace] = s.subscribe(s.group, stock.Subscription{Fails: failsOnce}, consumer.WithNamespace(namespace))
		p, err := s.nameServers.StartTransactionProducer(s.group, always(stock.Commit, stock.Unknown), producer.WithNamespace(namespace))
		s.transact(running(t, p, err), s.stockMessage(namespace))
	}
	for namespace, inbox := range inboxes {
		s.wantConsumed(inbox, namespace, namespace)
	}
	s.wantQueue()
}

// Java's newer kind of namespace is for a proxy to act on.
func TestNamespaceFieldsAreIgnored(t *testing.T) {
	s := onAnyCluster(t)
	s.client.Do(wire.With(s.message("order").Request(), "ns", "shop", "nsd", true))
	s.wantQueue("order")
}
