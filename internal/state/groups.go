package state

import (
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/pop"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Offset returns the next offset that a group will consume from a queue, if it has stored one.
func (s *State) Offset(group string, queue consumequeue.ID) (int64, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Offset(group, queue)
}

// HasOffset reports whether storing an offset would change nothing.
func (s *State) HasOffset(group string, queue consumequeue.ID, offset int64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Holds(group, queue, offset)
}

// Consumer returns a group's stored subscriptions, which must not be changed.
func (s *State) Consumer(group string) protocol.Consumer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Consumer(group)
}

// Consumers returns every group's stored subscriptions, which must not be changed.
func (s *State) Consumers() []protocol.Consumer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Consumers()
}

// GroupSettings returns a group's settings, which must not be changed, and whether the group is known.
func (s *State) GroupSettings(group string) (protocol.GroupSettings, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Settings(group)
}

// GroupStatus returns the part of a group's status that is stored, and whether the group is known.
func (s *State) GroupStatus(group string) (protocol.GroupStatus, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	settings, known := s.groups.Settings(group)
	status := protocol.GroupStatus{
		GroupSettings: settings, DiscardedUnread: s.groups.Discarded(group),
		DeadLetters: s.deadLetters.Count(group), Handoffs: s.handoffs.Count(group),
	}
	return status, known || status.DeadLetters > 0
}

// Groups returns the names of the consumer groups, sorted.
func (s *State) Groups() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Names()
}

// TopicsOf returns the topics that a group reads, sorted.
func (s *State) TopicsOf(group string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(s.groups.Topics(group, &s.topics), func(name string) bool { return s.topics.Get(name) == nil })
}

// Resets returns a number that grows whenever a group is reset.
func (s *State) Resets(group string) int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Resets(group)
}

// Fence returns a group's offset in a queue, and whether some of its consumers may have yet to follow it there.
func (s *State) Fence(group string, queue consumequeue.ID) (offset int64, fenced bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Fence(group, queue)
}

// Mode returns whether a group has been told to pop a topic, if it has been told either way.
func (s *State) Mode(group, topic string) (pops, told bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Mode(group, topic)
}

// Offer returns what a group may pop from a queue at a time, and whether it has a place there.
func (s *State) Offer(ref record.PopRef, inOrder bool, limit int) (offer pop.Offer, started bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Offer(ref, inOrder, limit)
}

// Standing returns what a group has done with the message that entered a queue of a topic at an offset and a time.
func (s *State) Standing(group, topic string, queue consumequeue.ID, offset, time int64) group.Standing {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Standing(group, topic, queue, offset, time)
}

// LeaseOwner returns the client that has the queue which a lease names, or "".
func (s *State) LeaseOwner(lease record.Lease) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.leases.Owner(lease)
}

// Leases returns the leases.
func (s *State) Leases() []record.Lease {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(s.leases.All())
}
