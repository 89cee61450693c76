package state

// Counts are the sizes of the tables that clients can make grow.
type Counts struct {
	Topics, OpenHalves, Timers int
}

// Counts takes no longer for a large state than for a small one.
func (s *State) Counts() Counts {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Counts{Topics: s.topics.Len(), OpenHalves: s.halves.Len(), Timers: s.timers.Len()}
}

// HasRoomForGroup reports whether a consumer group exists, or fewer than limit do.
func (s *State) HasRoomForGroup(group string, limit int) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.HasRoomFor(group, limit)
}
