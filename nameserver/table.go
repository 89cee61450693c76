package nameserver

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

const (
	// lease is how long a broker stays in the routes after it was last heard from. It outlasts
	// a restart, since a stock client that sees a broker gone does not look again for 30 s.
	lease = 10 * time.Second
	// memory is how long the topics of a broker that is gone are remembered, so that
	// clients are not sent to create them anew on other brokers.
	memory = 24 * time.Hour
)

// table is what the brokers have said.
type table struct {
	log     *slog.Logger
	mu      sync.RWMutex
	brokers map[string]*broker // by name
}

type broker struct {
	protocol.BrokerInfo
	topics    map[string]protocol.Topic
	expiresAt time.Time
}

func newTable(log *slog.Logger) *table { return &table{log: log, brokers: map[string]*broker{}} }

func (t *table) register(r protocol.Registration, now time.Time) error {
	if r.Broker.Name == "" || r.Broker.Address == "" {
		return protocol.Errorf(protocol.BadParameter, "a broker needs a name and an address")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.brokers, func(_ string, b *broker) bool { return now.After(b.expiresAt.Add(memory)) })

	b := t.brokers[r.Broker.Name]
	switch {
	case b != nil && b.Address != r.Broker.Address && now.Before(b.expiresAt):
		// Taking turns in the routes, two stores would each get half of every queue.
		return protocol.Errorf(protocol.IllegalOperation,
			"the brokerName %s is in use by the broker at %s: give each its own", b.Name, b.Address)
	case r.Complete:
		b = &broker{BrokerInfo: r.Broker, topics: map[string]protocol.Topic{}}
		t.brokers[b.Name] = b
		t.log.Info("broker registered", "broker", b.Name, "address", b.Address, "topics", len(r.Topics))
	case b == nil || b.BrokerInfo != r.Broker:
		return protocol.Errorf(protocol.NotFound, "the broker %s must register in full", r.Broker.Name)
	}
	for _, topic := range r.Topics {
		b.topics[topic.Name] = topic
	}
	b.expiresAt = now.Add(lease)
	return nil
}

func (t *table) unregister(info protocol.BrokerInfo, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if b := t.brokers[info.Name]; b != nil && b.BrokerInfo == info {
		b.expiresAt = now
		t.log.Info("broker left", "broker", b.Name, "address", b.Address)
	}
}

// route returns the live brokers' shares of a topic. With foresee, a topic that
// no broker has is routed as it will be once a send has created it.
func (t *table) route(topic string, foresee bool, now time.Time) protocol.Route {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, b := range t.brokers {
		if _, exists := b.topics[topic]; exists || b.isNamed(topic) {
			foresee = false
		}
	}

	var route protocol.Route
	for _, name := range slices.Sorted(maps.Keys(t.brokers)) {
		b := t.brokers[name]
		if share, ok := b.share(topic, foresee); ok && now.Before(b.expiresAt) {
			route.Brokers = append(route.Brokers, protocol.RouteBroker{
				Cluster: b.Cluster, Name: name, Addresses: map[int64]string{protocol.MasterID: b.Address},
			})
			route.Queues = append(route.Queues, protocol.RouteQueues{
				BrokerName: name, ReadQueues: share.ReadQueues, WriteQueues: share.WriteQueues, Perm: share.Perm,
			})
		}
	}
	return route
}

// share returns b's part of a topic: one that it has, or one that clients expect it to have.
func (b *broker) share(topic string, foresee bool) (protocol.Topic, bool) {
	if share, exists := b.topics[topic]; exists {
		return share, true
	}
	queues, perm := int32(0), protocol.PermReadWrite
	switch {
	case topic == protocol.AutoCreateTopic:
		queues, perm = b.AutoCreateQueues, perm|protocol.PermInherit
	case b.isNamed(topic):
		queues = 1
	case strings.HasPrefix(topic, protocol.RetryPrefix): // asked for before the group's first heartbeat
		queues = 1
	case foresee && protocol.IsGroupTopic(topic):
		queues = 1
	case foresee && protocol.CheckTopicName(topic) == nil:
		queues = min(protocol.DefaultQueues, b.AutoCreateQueues)
	}
	return protocol.Topic{ReadQueues: queues, WriteQueues: queues, Perm: perm}, queues > 0
}

// isNamed reports whether a topic is one by which admin libraries find b.
func (b *broker) isNamed(topic string) bool { return topic == b.Cluster || topic == b.Name }
