package nameserver

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// routable is a broker group of either kind, as routes see it.
type routable interface {
	routed(now time.Time) protocol.RouteBroker
	// share returns its part of a topic: one that it has, or one that clients expect it to have.
	share(topic string, foresee bool) (protocol.Topic, bool)
	topicNames() []string
}

// route returns the live groups' shares of a topic. With foresee, a topic that
// no broker has is routed as it will be once a send has created it.
func (t *table) route(topic string, foresee bool, now time.Time) protocol.Route {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, g := range t.groups {
		for _, b := range g {
			if _, exists := b.topics[topic]; exists || b.isNamed(topic) {
				foresee = false
			}
		}
	}
	for _, g := range t.stock {
		if _, exists := g.topics[topic]; exists {
			foresee = false
		}
	}

	var route protocol.Route
	for routed, g := range t.live(now) {
		if share, ok := g.share(topic, foresee); ok {
			if t.sendsStopped[routed.Name] {
				share.Perm &^= protocol.PermWrite
			}
			route.Brokers = append(route.Brokers, routed)
			route.Queues = append(route.Queues, queuesOf(routed.Name, share))
		}
	}
	return route
}

// withAbsent adds to a route, with no address, the groups that have the topic and are down but not retired.
// The SDK picks a key's queue among them all, so that an outage does not move keys and break their order.
func (t *table) withAbsent(route protocol.Route, topic string, now time.Time) protocol.Route {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for name, g := range t.groups {
		if share, has := g.authorityOn(topic).topics[topic]; has && g.addresses(now) == nil && !g.latest().Draining {
			route.Queues = append(route.Queues, queuesOf(name, share))
		}
	}
	slices.SortFunc(route.Queues, func(a, b protocol.RouteQueues) int { return cmp.Compare(a.BrokerName, b.BrokerName) })
	return route
}

func queuesOf(brokerName string, share protocol.Topic) protocol.RouteQueues {
	return protocol.RouteQueues{BrokerName: brokerName, ReadQueues: share.ReadQueues, WriteQueues: share.WriteQueues, Perm: share.Perm}
}

// live yields the groups that are in the routes, by name. The caller holds the lock.
func (t *table) live(now time.Time) iter.Seq2[protocol.RouteBroker, routable] {
	return func(yield func(protocol.RouteBroker, routable) bool) {
		names := slices.AppendSeq(slices.Collect(maps.Keys(t.groups)), maps.Keys(t.stock))
		slices.Sort(names)
		for _, name := range names {
			var g routable = t.groups[name]
			if stock := t.stock[name]; stock != nil {
				g = stock
			}
			if routed := g.routed(now); len(routed.Addresses) > 0 && !yield(routed, g) {
				return
			}
		}
	}
}

// eachLive visits the live groups of a cluster, or of all.
func (t *table) eachLive(cluster string, now time.Time, visit func(protocol.RouteBroker, routable)) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for routed, g := range t.live(now) {
		if cluster == "" || cluster == routed.Cluster {
			visit(routed, g)
		}
	}
}

func (g group) routed(now time.Time) protocol.RouteBroker {
	latest := g.latest()
	return protocol.RouteBroker{Cluster: latest.Cluster, Name: latest.Name, Addresses: g.addresses(now)}
}

func (g group) share(topic string, foresee bool) (protocol.Topic, bool) {
	return g.authorityOn(topic).share(topic, foresee)
}

func (g group) topicNames() (names []string) {
	for _, b := range g {
		for topic := range b.topics {
			if g.authorityOn(topic) == b {
				names = append(names, topic)
			}
		}
	}
	return names
}

func (g group) latest() *broker { return g.best(func(*broker) bool { return true }) }

func (g group) has(topic string) bool {
	_, has := g.authorityOn(topic).topics[topic]
	return has
}

// authorityOn returns the broker whose word on a topic counts. Only a master is sure to know every topic.
func (g group) authorityOn(topic string) *broker {
	latest := g.latest()
	if latest.IsMaster {
		return latest
	}
	return cmp.Or(g.best(func(b *broker) bool {
		_, has := b.topics[topic]
		return has && b.Epoch == latest.Epoch
	}), latest)
}

// best returns the chosen broker with the latest claim to be master, or nil.
func (g group) best(chosen func(*broker) bool) (best *broker) {
	rank := map[bool]int{true: 1}
	for _, b := range g {
		if chosen(b) && (best == nil || cmp.Or(cmp.Compare(b.Epoch, best.Epoch), cmp.Compare(b.MasterTerm, best.MasterTerm),
			cmp.Compare(rank[b.IsMaster], rank[best.IsMaster]), cmp.Compare(best.ID, b.ID)) > 0) {
			best = b
		}
	}
	return best
}

// addresses always has id 0 while any of the group is alive, since producers drop a group without it:
// if the master is gone, a slave stands in and forwards. Slaves are listed only while they are
// connected, since one dead address keeps the Go client from heartbeating to the others.
func (g group) addresses(now time.Time) map[int64]string {
	isConnected := func(b *broker) bool { return b.isLive(now) && b.connection != nil }
	master := cmp.Or(g.best(isConnected), g.best(func(b *broker) bool { return b.isLive(now) }))
	if master == nil {
		return nil
	}
	if master.GroupAddress != "" {
		return map[int64]string{protocol.MasterID: master.GroupAddress}
	}
	addresses := map[int64]string{protocol.MasterID: master.Address}
	for id, b := range g {
		if b != master && isConnected(b) && b.Epoch == master.Epoch {
			addresses[cmp.Or(id, master.ID)] = b.Address // The broker with id 0 takes the master's.
		}
	}
	return addresses
}

func (b *broker) share(topic string, foresee bool) (protocol.Topic, bool) {
	share, exists := b.topics[topic]
	if !exists {
		queues, perm := int32(0), protocol.PermReadWrite
		switch {
		case b.isNamed(topic), topic == protocol.TraceTopic, topic == b.Cluster+protocol.ReplySuffix:
			queues = 1
		case strings.HasPrefix(topic, protocol.RetryPrefix): // It is asked for before the group's first heartbeat.
			queues = 1
		case b.Draining:
		case topic == protocol.AutoCreateTopic:
			queues, perm = b.AutoCreateQueues, perm|protocol.PermInherit
		case foresee && protocol.IsGroupTopic(topic):
			queues = 1
		case foresee && protocol.CheckTopicName(topic) == nil:
			queues = min(protocol.DefaultQueues, b.AutoCreateQueues)
		}
		share, exists = protocol.Topic{ReadQueues: queues, WriteQueues: queues, Perm: perm}, queues > 0
	}
	if b.Draining {
		share.Perm &^= protocol.PermWrite
	}
	return share, exists
}

// isNamed reports whether a topic is one by which admin libraries find b.
func (b *broker) isNamed(topic string) bool { return topic == b.Cluster || topic == b.Name }
