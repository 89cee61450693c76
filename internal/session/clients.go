package session

import (
	"cmp"
	"slices"
	"strings"
)

// Identify gives a session the client id that it has let slip, unless a heartbeat has named one.
func (r *Registry) Identify(s *Session, clientID string) {
	if s.clientID == "" {
		r.setClientID(s, strings.Clone(clientID))
	}
}

func (r *Registry) setClientID(s *Session, clientID string) {
	if s.clientID == clientID {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clients[s.clientID] = slices.DeleteFunc(r.clients[s.clientID], func(other *Session) bool { return other == s })
	if len(r.clients[s.clientID]) == 0 {
		delete(r.clients, s.clientID)
	}
	if s.clientID = clientID; clientID != "" {
		r.clients[clientID] = append(r.clients[clientID], s)
	}
}

// Client returns the session of an account that gave a client id last, or nil.
func (r *Registry) Client(account, clientID string) *Session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range slices.Backward(r.clients[clientID]) {
		if a := s.Account(); a.IsCurrent() && a.Name == account {
			return s
		}
	}
	return nil
}

// JoinProducers adds a session to a producer group, unless it is in MaxGroups others. It is cheap enough to call on every send.
func (r *Registry) JoinProducers(s *Session, group string) (isMember bool) {
	if s.producers[group] {
		return true
	}
	if len(s.producers) >= MaxGroups {
		return false
	}
	group = strings.Clone(group) // Or it would keep its request's whole header.
	r.mu.Lock()
	s.producers[group] = true
	r.mu.Unlock()
	r.watcher.ProducerJoined(group, s.ID)
	return true
}

// LeaveProducers takes a session out of a producer group, if it is in it.
func (r *Registry) LeaveProducers(s *Session, group string) {
	if s.producers[group] {
		r.mu.Lock()
		delete(s.producers, group)
		r.mu.Unlock()
		r.watcher.ProducerLeft(group, s.ID)
	}
}

// Producer is a member of a producer group.
type Producer struct {
	Session  *Session
	ClientID string // empty before its first heartbeat
}

// Producers returns the members of a producer group, oldest session first.
func (r *Registry) Producers(group string) (members []Producer) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.sessions {
		if s.producers[group] {
			members = append(members, Producer{Session: s, ClientID: s.clientID})
		}
	}
	slices.SortFunc(members, func(a, b Producer) int { return cmp.Compare(a.Session.ID, b.Session.ID) })
	return members
}
