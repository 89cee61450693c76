package filter

import "slices"

// maxScanned is the size up to which scanning a list beats hashing.
const maxScanned = 8

// set is a set that is quick to search at any size. The zero set is empty.
type set[T comparable] struct {
	members []T
	index   map[T]struct{} // nil while there are few members
}

func (s *set[T]) isEmpty() bool { return len(s.members) == 0 }

func (s *set[T]) has(member T) bool {
	if s.index == nil {
		return slices.Contains(s.members, member)
	}
	_, ok := s.index[member]
	return ok
}

func (s *set[T]) add(members ...T) {
	for _, member := range members {
		if s.has(member) {
			continue
		}
		if s.members = append(s.members, member); len(s.members) <= maxScanned {
			continue
		}
		if s.index == nil {
			s.index = map[T]struct{}{}
		}
		for _, unindexed := range s.members[len(s.index):] {
			s.index[unindexed] = struct{}{}
		}
	}
}
