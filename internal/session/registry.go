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
)

// Watcher hears of changes of membership, on the goroutine that caused them and with no lock held.
type Watcher interface {
	ProducerJoined(group string, id ID)
	ProducerLeft(group string, id ID)
	// ConsumersChanged says that a member joined, left or changed its subscriptions.
	ConsumersChanged(group string)
}

// Registry holds a broker's sessions. It is safe for concurrent use, but the methods that are
// given a session must be called by the goroutine that handles that session's requests.
type Registry struct {
	watcher Watcher

	mu       sync.RWMutex
	lastID   ID
	sessions map[ID]*Session
	groups   map[string]map[ID]*Member
}

// NewRegistry returns an empty Registry.
func NewRegistry(watcher Watcher) *Registry {
	return &Registry{watcher: watcher, sessions: map[ID]*Session{}, groups: map[string]map[ID]*Member{}}
}

// Open adds the session of a new connection.
func (r *Registry) Open(conn *remoting.Conn) *Session {
	address, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // Not every listener is TCP.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastID++
	s := &Session{
		ID: r.lastID, Address: address, conn: conn,
		producers: map[string]bool{}, consumers: map[string]*Member{}, prompted: map[string]bool{},
	}
	r.sessions[s.ID] = s
	return s
}

// Close removes a session whose connection has ended.
func (r *Registry) Close(s *Session) {
	r.Heartbeat(s, protocol.HeartbeatBody{})
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sessions, s.ID)
}

// Get returns a session, or nil.
func (r *Registry) Get(id ID) *Session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.sessions[id]
}

// Sweep closes the connections of clients that have been silent for IdleLimit.
func (r *Registry) Sweep() {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.sessions {
		if s.idleTicks.Add(1) > int32(IdleLimit/SweepInterval) {
			s.conn.Close()
		}
	}
}

// Heartbeat sets all of a session's memberships. The stock Go client never unregisters:
// a group that it has left is just missing from its next heartbeat.
func (r *Registry) Heartbeat(s *Session, beat protocol.HeartbeatBody) {
	producers, consumers := maps.Clone(s.producers), maps.Clone(s.consumers)
	for _, p := range beat.Producers {
		delete(producers, p.Group)
		r.JoinProducers(s, p.Group)
	}
	for _, c := range beat.Consumers {
		delete(consumers, c.Group)
		r.setMember(s, c.Group, s.consumers[c.Group].renew(s, beat.ClientID, c))
	}
	for group := range producers {
		r.LeaveProducers(s, group)
	}
	for group := range consumers {
		r.LeaveConsumers(s, group)
	}
}

// JoinProducers adds a session to a producer group. It is cheap enough to call on every send.
func (r *Registry) JoinProducers(s *Session, group string) {
	if !s.producers[group] {
		s.producers[group] = true
		r.watcher.ProducerJoined(group, s.ID)
	}
}

// LeaveProducers takes a session out of a producer group, if it is in it.
func (r *Registry) LeaveProducers(s *Session, group string) {
	if s.producers[group] {
		delete(s.producers, group)
		r.watcher.ProducerLeft(group, s.ID)
	}
}

// LeaveConsumers takes a session out of a consumer group, if it is in it.
func (r *Registry) LeaveConsumers(s *Session, group string) { r.setMember(s, group, nil) }

func (r *Registry) setMember(s *Session, group string, member *Member) {
	if s.consumers[group] == member {
		return
	}
	r.mu.Lock()
	if r.groups[group] == nil {
		r.groups[group] = map[ID]*Member{}
	}
	s.consumers[group], r.groups[group][s.ID] = member, member
	if member == nil {
		delete(s.consumers, group)
		delete(r.groups[group], s.ID)
	}
	if len(r.groups[group]) == 0 {
		delete(r.groups, group)
	}
	r.mu.Unlock()
	r.watcher.ConsumersChanged(group)
}

// Member returns a session's membership of a consumer group, or nil.
func (r *Registry) Member(s *Session, group string) *Member { return s.consumers[group] }

// Members returns a consumer group's members, oldest session first.
func (r *Registry) Members(group string) []*Member {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.groups[group]), func(a, b *Member) int {
		return cmp.Compare(a.Session.ID, b.Session.ID)
	})
}

// FirstPrompt reports whether this is the first time that it is asked about a session and a group.
func (r *Registry) FirstPrompt(s *Session, group string) bool {
	first := !s.prompted[group]
	s.prompted[group] = true
	return first
}
