package state

import (
	"errors"
	"slices"
	"sync"
)

// chores is slow file work that Apply and readers do not wait for: each at most once at a time.
type chores struct {
	mu      sync.Mutex
	pending []chore
	added   chan struct{}
}

type chore struct {
	key choreKey
	do  func() error
}

type choreKey struct {
	what    string
	segment int64 // its base
}

func (c *chores) add(key choreKey, do func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.pending, func(other chore) bool { return other.key == key }) {
		c.pending = append(c.pending, chore{key: key, do: do})
	}
	select {
	case c.added <- struct{}{}:
	default:
	}
}

// ChoreAdded signals that DoChores has work.
func (s *State) ChoreAdded() <-chan struct{} { return s.chores.added }

// DoChores writes the indexes and checkpoints that are owed, and deletes what has expired.
// Those that fail are still owed,
// and the state works without them meanwhile.
func (s *State) DoChores() (failures error) {
	c := &s.chores
	c.mu.Lock()
	pending := slices.Clone(c.pending)
	c.mu.Unlock()

	for _, next := range pending {
		if err := next.do(); err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		c.mu.Lock()
		c.pending = slices.DeleteFunc(c.pending, func(other chore) bool { return other.key == next.key })
		c.mu.Unlock()
	}
	return failures
}
