package state

import (
	"github.com/escrowmq/escrowmq/internal/deadletter"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/record"
)

func (s *State) shelf(which record.Shelf) *deadletter.Table {
	if which == record.Handoffs {
		return &s.handoffs
	}
	return &s.deadLetters
}

func (s *State) unshelve(group string, id int64) bool {
	return s.handoffs.Remove(group, id) || s.deadLetters.Remove(group, id)
}

// Shelved returns up to limit of a group's messages on a shelf, oldest first, from those with ids above after.
func (s *State) Shelved(which record.Shelf, group string, after int64, limit int) (items []held.Item) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for item := range s.shelf(which).After(group, after) {
		if len(items) >= limit {
			break
		}
		items = append(items, item)
	}
	return items
}

// IsShelved reports whether a copy of a message is still on its shelf.
func (s *State) IsShelved(copied record.Redelivery, id int64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.shelf(copied.Shelf).Find(copied.Group, id) != nil
}

// GroupsWith returns the groups that have messages on a shelf, in no order.
func (s *State) GroupsWith(which record.Shelf) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.shelf(which).Groups()
}
