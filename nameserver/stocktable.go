package nameserver

import (
	"maps"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// stockGroup is a master and slaves of RocketMQ. They are routed as they say, with none of
// what EscrowMQ's groups get: no stand-in for the master, and no topic before it exists.
type stockGroup struct {
	cluster, name string
	brokers       map[int64]*stockBroker
	// topics only grow as brokers register, since a registration does not say whether it is complete.
	topics map[string]protocol.Topic
}

type stockBroker struct {
	protocol.StockBroker
	expiresAt  time.Time
	connection any // that it registered on
}

func (b *stockBroker) isLive(now time.Time) bool { return b != nil && now.Before(b.expiresAt) }

func (g *stockGroup) routed(now time.Time) protocol.RouteBroker {
	routed := protocol.RouteBroker{Cluster: g.cluster, Name: g.name, Addresses: map[int64]string{}}
	for id, b := range g.brokers {
		if b.isLive(now) {
			routed.Addresses[id] = b.Address
		}
	}
	return routed
}

func (g *stockGroup) share(topic string, _ bool) (protocol.Topic, bool) {
	share, exists := g.topics[topic]
	return share, exists
}

func (g *stockGroup) topicNames() []string { return slices.Collect(maps.Keys(g.topics)) }

// registerStock returns the broker's master, if it is a slave and that is live.
func (t *table) registerStock(r protocol.StockRegistration, connection any, now time.Time) (*protocol.StockBroker, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g, err := t.stockGroupFor(r.StockBroker, now)
	if err != nil {
		return nil, err
	}
	if old := g.brokers[r.ID]; !old.isLive(now) || old.Address != r.Address {
		t.log.Info("a broker of RocketMQ registered", "broker", r.Name, "brokerId", r.ID, "address", r.Address, "topics", len(r.Topics))
		if r.StaticTopics > 0 {
			t.log.Warn("static topics are not supported, and clients get the wrong queues for them", "broker", r.Name, "topics", r.StaticTopics)
		}
	}
	maps.DeleteFunc(g.brokers, func(_ int64, b *stockBroker) bool { return b.Address == r.Address }) // Its role may have changed.
	g.brokers[r.ID] = &stockBroker{StockBroker: r.StockBroker, expiresAt: now.Add(r.Lease), connection: connection}

	if master := g.brokers[protocol.MasterID]; r.ID != protocol.MasterID && master.isLive(now) {
		return new(master.StockBroker), nil // A slave's topics are a late copy.
	}
	for _, topic := range r.Topics {
		g.topics[topic.Name] = topic
	}
	return nil, nil
}

// stockGroupFor returns the group that a broker may register in. One that had no live broker starts afresh.
func (t *table) stockGroupFor(b protocol.StockBroker, now time.Time) (*stockGroup, error) {
	t.forgetOld(now)
	if t.groups[b.Name] != nil {
		return nil, errOtherKind(b.Name, "EscrowMQ's")
	}
	g := t.stock[b.Name]
	if g == nil || len(g.routed(now).Addresses) == 0 {
		g = &stockGroup{cluster: b.Cluster, name: b.Name, brokers: map[int64]*stockBroker{}, topics: map[string]protocol.Topic{}}
		t.stock[b.Name] = g
	}
	switch old := g.brokers[b.ID]; {
	case g.cluster != b.Cluster:
		return nil, protocol.Errorf(protocol.IllegalOperation, "the brokerName %s is in use in the cluster %s", b.Name, g.cluster)
	case old.isLive(now) && old.Address != b.Address && old.Epoch > b.Epoch:
		return nil, protocol.Errorf(protocol.IllegalOperation, "the broker at %s has since become broker %d of %s", old.Address, b.ID, b.Name)
	default:
		return g, nil
	}
}

func (t *table) addStockTopic(name string, topic protocol.Topic) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stock[name] == nil {
		return protocol.Errorf(protocol.NotFound, "no broker of RocketMQ has registered as %.200q", name)
	}
	t.stock[name].topics[topic.Name] = topic
	return nil
}

// deleteStockTopic deletes a topic from a cluster, or from all. A broker that still has it brings it back.
func (t *table) deleteStockTopic(cluster, topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range t.stock {
		if cluster == "" || cluster == g.cluster {
			delete(g.topics, topic)
		}
	}
}

// renewStock keeps a live broker so. One that has dropped out must register again.
func (t *table) renewStock(name, address string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if g := t.stock[name]; g != nil {
		for _, b := range g.brokers {
			if b.Address == address && b.isLive(now) {
				b.expiresAt = now.Add(b.Lease)
			}
		}
	}
}

func (t *table) unregisterStock(name, address string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expireStock(func(b *stockBroker) bool { return b.Name == name && b.Address == address }, now)
}

// expireStock takes the chosen brokers out of the routes. The caller holds the lock.
func (t *table) expireStock(chosen func(*stockBroker) bool, now time.Time) {
	for _, g := range t.stock {
		for _, b := range g.brokers {
			if b.isLive(now) && chosen(b) {
				b.expiresAt = now
				t.log.Info("a broker of RocketMQ left", "broker", b.Name, "brokerId", b.ID, "address", b.Address)
			}
		}
	}
}
