package nameserver

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

const (
	// lease is how long a broker stays in the routes after it was last heard from. It outlasts
	// a restart, since a stock client that sees a broker gone does not look again for 30 s.
	lease = 10 * time.Second
	// memory is how long a broker that is gone is remembered, so that its topics
	// are not created anew on other brokers, nor its group founded a second time.
	memory = 24 * time.Hour
)

// table is what the brokers have said.
type table struct {
	log    *slog.Logger
	mu     sync.RWMutex
	groups map[string]group // by name
}

// group is the brokers of one name, by brokerId.
type group map[int64]*broker

type broker struct {
	protocol.BrokerInfo
	topics     map[string]protocol.Topic
	expiresAt  time.Time
	connection any // that it registered on; nil once that has ended
}

func (b *broker) isLive(now time.Time) bool { return now.Before(b.expiresAt) }

func newTable(log *slog.Logger) *table { return &table{log: log, groups: map[string]group{}} }

func (t *table) register(r protocol.Registration, connection any, now time.Time) error {
	info := r.Broker
	if info.Name == "" || info.Address == "" {
		return protocol.Errorf(protocol.BadParameter, "a broker needs a name and an address")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Complete {
		old, topics := t.groups[info.Name][info.ID], map[string]protocol.Topic{}
		if err := t.makeRoom(info, now); err != nil {
			return err
		}
		if old == nil || old.connection != connection {
			t.log.Info("broker registered", "broker", info.Name, "brokerId", info.ID, "address", info.Address, "topics", len(r.Topics))
		}
		if old != nil && !info.IsMaster && old.Group == info.Group && old.Epoch == info.Epoch {
			topics = old.topics // After a restart it may have yet to apply the entries that made them.
		}
		t.groups[info.Name][info.ID] = &broker{BrokerInfo: info, topics: topics, connection: connection}
	}
	b := t.groups[info.Name][info.ID]
	if b == nil || b.connection != connection {
		return protocol.Errorf(protocol.NotFound, "the broker %s must register in full", info.Name)
	}
	for _, topic := range r.Topics {
		b.topics[topic.Name] = topic
	}
	for _, name := range r.Deleted {
		for _, other := range t.groups[info.Name] { // A slave that is away would otherwise keep it.
			if other == b || b.IsMaster {
				delete(other.topics, name)
			}
		}
	}
	b.expiresAt = now.Add(lease)
	return nil
}

// makeRoom forgets the brokers that a new one replaces, or refuses it if they are alive.
// Taking turns in the routes, two stores would each get half of every queue.
func (t *table) makeRoom(info protocol.BrokerInfo, now time.Time) error {
	isRival := func(_ int64, b *broker) bool {
		return b.Group != info.Group || b.Cluster != info.Cluster || b.ID == info.ID
	}
	for id, b := range t.groups[info.Name] {
		if isRival(id, b) && b.isLive(now) && b.Address != info.Address {
			return protocol.Errorf(protocol.IllegalOperation, "the brokerName %s is in use by the broker at %s, which is in "+
				"another cluster, has another store's history or has the same brokerId", b.Name, b.Address)
		}
	}
	maps.DeleteFunc(t.groups[info.Name], isRival)
	for name, g := range t.groups {
		if maps.DeleteFunc(g, func(_ int64, b *broker) bool { return now.After(b.expiresAt.Add(memory)) }); len(g) == 0 {
			delete(t.groups, name)
		}
	}
	if t.groups[info.Name] == nil {
		t.groups[info.Name] = group{}
	}
	return nil
}

// disconnect notes that a connection has ended. With a farewell, its broker has said that it is stopping.
func (t *table) disconnect(connection any, farewell *protocol.BrokerInfo, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range t.groups {
		for _, b := range g {
			if b.connection != connection {
				continue
			}
			if b.connection = nil; farewell != nil {
				b.expiresAt, b.Decided = now, farewell.Decided
				t.log.Info("broker left", "broker", b.Name, "brokerId", b.ID, "address", b.Address)
			}
		}
	}
}

// list returns the brokers of a name, or of every name, gone or not.
func (t *table) list(name string, now time.Time) (list protocol.BrokerList) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for groupName, g := range t.groups {
		for _, b := range g {
			if name == "" || name == groupName {
				list.Brokers = append(list.Brokers, protocol.ListedBroker{BrokerInfo: b.BrokerInfo, Live: b.isLive(now)})
			}
		}
	}
	slices.SortFunc(list.Brokers, func(a, b protocol.ListedBroker) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return list
}
