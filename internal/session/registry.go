package session

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// SweepInterval is how often Sweep is due.
	SweepInterval = 10 * time.Second
	// IdleLimit is how long a client may say nothing. Stock clients heartbeat four times as often.
	IdleLimit = 120 * time.Second
	// MaxGroups is how many producer groups a session can be in, and how many consumer groups.
	MaxGroups = 2000
)

// Watcher hears of changes of membership, on the goroutine that caused them and with no lock held.
type Watcher interface {
	ProducerJoined(group string, id ID)
	ProducerLeft(group string, id ID)
	// MembersChanged says that a consumer joined, left or changed its subscriptions.
	MembersChanged(group string)
	// WishesLapsed says that subscriptions with no members have stopped counting.
	WishesLapsed(group string)
}

// Registry holds a broker's sessions. It is safe for concurrent use, but the methods that are
// given a session must be called by the goroutine that handles that session's requests.
type Registry struct {
	Reads Reads // whose Limit is set before the first session opens

	watcher Watcher
	now     func() time.Time

	mu       sync.RWMutex
	lastID   ID
	sessions map[ID]*Session
	clients  map[string][]*Session // by client id, in the order in which they gave it
	groups   map[string]*Group
}

// NewRegistry returns a Registry with no sessions. The subscriptions of the given
// groups linger, as if their members had just lost their connections.
func NewRegistry(watcher Watcher, now func() time.Time, stored []protocol.Consumer) *Registry {
	r := &Registry{watcher: watcher, now: now, sessions: map[ID]*Session{}, clients: map[string][]*Session{}, groups: map[string]*Group{}}
	for _, consumer := range stored {
		group := new(Group)
		for _, wanted := range consumer.Subscriptions {
			group.wish(Compile(wanted)).until = now().Add(Linger)
		}
		r.groups[consumer.Group] = group
	}
	return r
}

// Open adds the session of a new connection.
func (r *Registry) Open(conn *remoting.Conn, address netip.AddrPort, via string) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastID++
	s := &Session{
		ID: r.lastID, Address: address, Via: via, conn: conn, reads: &r.Reads,
		producers: map[string]bool{}, consumers: map[string]*Member{}, strangerTo: map[string]bool{}, afresh: map[string]int{},
	}
	s.added.L, r.sessions[s.ID] = &s.mu, s
	return s
}

// Close removes a session whose connection has ended.
func (r *Registry) Close(s *Session) {
	r.Heartbeat(s, protocol.HeartbeatBody{})
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sessions, s.ID)
	s.end()
}

// End lets the sessions' workers go once they have nothing to do. The connections stay open.
func (r *Registry) End() {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.sessions {
		s.end()
	}
}

// Get returns a session, or nil.
func (r *Registry) Get(id ID) *Session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.sessions[id]
}

// Len returns how many sessions there are.
func (r *Registry) Len() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.sessions)
}

// Sweep closes the connections of clients that have been silent for IdleLimit,
// and drops the subscriptions that have lingered long enough.
func (r *Registry) Sweep() {
	var lapsed []string
	r.mu.Lock()
	for _, s := range r.sessions {
		if s.idleTicks.Add(1) > int32(IdleLimit/SweepInterval) {
			s.conn.Close()
		}
	}
	for name, group := range r.groups {
		if next := group.with(group.Members(), r.now()); len(next.Wishes()) < len(group.Wishes()) {
			r.put(name, next)
			lapsed = append(lapsed, name)
		}
	}
	r.mu.Unlock()
	for _, name := range lapsed {
		r.watcher.WishesLapsed(name)
	}
}

// DisconnectVia closes the connections that a broker relays.
func (r *Registry) DisconnectVia(address string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.sessions {
		if s.Via == address {
			s.conn.Close()
		}
	}
}

func (r *Registry) put(name string, group *Group) {
	if r.groups[name] = group; group == nil {
		delete(r.groups, name)
	}
}

// Heartbeat sets all of a session's memberships. The stock Go client never unregisters:
// a group that it has left is just missing from its next heartbeat.
func (r *Registry) Heartbeat(s *Session, beat protocol.HeartbeatBody) {
	r.setClientID(s, beat.ClientID)
	producers, consumers := maps.Clone(s.producers), maps.Clone(s.consumers)
	for _, p := range beat.Producers {
		delete(producers, p.Group)
	}
	for group := range producers { // First, to make room.
		r.LeaveProducers(s, group)
	}
	for _, p := range beat.Producers {
		r.JoinProducers(s, p.Group)
	}
	for _, c := range beat.Consumers {
		delete(consumers, c.Group)
		r.setMember(s, c.Group, s.consumers[c.Group].renew(s, beat.ClientID, c))
	}
	for group := range consumers {
		r.LeaveConsumers(s, group)
	}
}

// LeaveConsumers takes a session out of a consumer group, if it is in it.
func (r *Registry) LeaveConsumers(s *Session, group string) { r.setMember(s, group, nil) }

func (r *Registry) setMember(s *Session, name string, member *Member) {
	if s.consumers[name] == member {
		return
	}
	delete(s.consumers, name)
	r.mu.Lock()
	members := slices.DeleteFunc(slices.Clone(r.groups[name].Members()), func(m *Member) bool { return m.Session == s })
	if member != nil {
		s.consumers[name], members = member, append(members, member)
		slices.SortFunc(members, func(a, b *Member) int { return cmp.Compare(a.Session.ID, b.Session.ID) })
	}
	r.put(name, r.groups[name].with(members, r.now()))
	r.mu.Unlock()
	r.watcher.MembersChanged(name)
}

// Group returns a consumer group as it is now, or nil.
func (r *Registry) Group(name string) *Group {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.groups[name]
}

// IsNewStranger reports whether a session is outside a consumer group, but only the first time that it is.
func (r *Registry) IsNewStranger(s *Session, group string) bool {
	if s.consumers[group] != nil || s.strangerTo[group] {
		return false
	}
	s.strangerTo[group] = true
	return true
}

// StartAfresh notes that a stranger must drop all its queues of a group when it next rebalances.
func (r *Registry) StartAfresh(s *Session, group string) { s.afresh[group] = 0 }

// IsStartingAfresh counts a session's request for a group's members, and reports whether it is part of
// the first rebalance since StartAfresh. A rebalance asks once for each topic.
func (r *Registry) IsStartingAfresh(s *Session, group string) bool {
	asked, started := s.afresh[group]
	if !started {
		return false
	}
	s.afresh[group]++
	member := s.consumers[group]
	return member != nil && asked < len(member.Subscriptions)
}
