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
	// stock has RocketMQ's brokers. A name is never both here and in groups: whichever kind has it keeps it until it is forgotten.
	stock map[string]*stockGroup
	// sendsStopped has the names of the groups, of either kind, that producers are not offered.
	sendsStopped map[string]bool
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

func newTable(log *slog.Logger) *table {
	return &table{log: log, groups: map[string]group{}, stock: map[string]*stockGroup{}, sendsStopped: map[string]bool{}}
}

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
	t.forgetOld(now)
	if t.stock[info.Name] != nil {
		return errOtherKind(info.Name, "RocketMQ's")
	}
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
	if t.groups[info.Name] == nil {
		t.groups[info.Name] = group{}
	}
	return nil
}

// forgetOld forgets the brokers that have been gone for longer than memory.
func (t *table) forgetOld(now time.Time) {
	for name, g := range t.groups {
		if maps.DeleteFunc(g, func(_ int64, b *broker) bool { return now.After(b.expiresAt.Add(memory)) }); len(g) == 0 {
			delete(t.groups, name)
		}
	}
	for name, g := range t.stock {
		if maps.DeleteFunc(g.brokers, func(_ int64, b *stockBroker) bool { return now.After(b.expiresAt.Add(memory)) }); len(g.brokers) == 0 {
			delete(t.stock, name)
		}
	}
	maps.DeleteFunc(t.sendsStopped, func(name string, _ bool) bool { return t.groups[name] == nil && t.stock[name] == nil })
}

// errOtherKind refuses a name. Consumers know a queue by its broker's name, and would take their offsets to the wrong store.
func errOtherKind(name, holders string) error {
	return protocol.Errorf(protocol.IllegalOperation, "the brokerName %s belongs to %s brokers, until they have been gone "+
		"for a day or the NameServers restart: give this broker another name", name, holders)
}

// disconnect notes that a connection has ended. With a farewell, its broker has said that it is stopping.
func (t *table) disconnect(connection any, farewell *protocol.BrokerInfo, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expireStock(func(b *stockBroker) bool { return b.connection == connection }, now)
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
	for _, groupName := range slices.Sorted(maps.Keys(t.stock)) {
		if name == "" || name == groupName {
			list.Stock = append(list.Stock, protocol.StockGroup{RouteBroker: t.stock[groupName].routed(now), SendsStopped: t.sendsStopped[groupName]})
		}
	}
	return list
}

// stopSends takes a live group out of producers' routes, or puts it back, and returns how many topics it has.
func (t *table) stopSends(name string, stopped bool, now time.Time) (topics int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for routed, g := range t.live(now) {
		if routed.Name == name {
			t.sendsStopped[name] = stopped
			t.log.Info("an operator has changed what producers are offered", "broker", name, "sendsStopped", stopped)
			return len(g.topicNames()), nil
		}
	}
	return 0, protocol.Errorf(protocol.NotFound, "no live broker has the brokerName %.200q", name)
}
