package remoting

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// LeastBufferBytes is the smallest budget in which the longest frame fits.
	LeastBufferBytes = 2 * MaxFrameBytes

	// headroomFactor says how much a connection must leave to the others: this many times what it
	// would hold, up to a quarter of the budget. So as memory runs out, the greediest wait first.
	headroomFactor = 16

	sweepInterval = 100 * time.Millisecond
	// patienceSweeps is how long a connection may sit on memory that others wait for.
	patienceSweeps = int32(time.Second / sweepInterval)
)

// budget is the memory that a port's connections share, beyond the first buffers that each has.
// It is charged when a buffer grows or shrinks, which a connection in steady use never needs.
type budget struct {
	limit   int64
	used    atomic.Int64
	waiting atomic.Int32 // connections, for room

	mu      sync.Mutex
	freed   sync.Cond
	holders map[*share]struct{}
}

func newBudget(limit int64) *budget {
	b := &budget{limit: max(limit, LeastBufferBytes), holders: map[*share]struct{}{}}
	b.freed.L = &b.mu
	return b
}

func (b *budget) isShort() bool { return b.waiting.Load() > 0 || b.used.Load() > b.limit }

// take charges some bytes if there is room for all that a connection needs, with what it holds already.
// Whoever was given memory last can therefore finish its frame, and unfinished frames never block each other.
func (b *budget) take(bytes, need, held int64) bool {
	for {
		used := b.used.Load()
		if used+need+min(b.limit/4, headroomFactor*(held+need)) > b.limit {
			return false
		}
		if b.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
}

// await is take, and waits for room unless the connection is hopeless.
func (b *budget) await(bytes, need, held int64, hopeless *atomic.Bool) bool {
	if b.take(bytes, need, held) {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	for !b.take(bytes, need, held) {
		if hopeless.Load() {
			return false
		}
		b.freed.Wait()
	}
	return true
}

// add charges bytes whether or not there is room, or gives them back.
func (b *budget) add(bytes int64) {
	if b.used.Add(bytes); bytes < 0 {
		b.wake()
	}
}

func (b *budget) wake() {
	if b.waiting.Load() > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.freed.Broadcast()
	}
}

// sweep has the buffers that lie unused given back: after a while, or at once if memory is short.
func (b *budget) sweep() {
	b.mu.Lock()
	holders := slices.Collect(maps.Keys(b.holders))
	b.mu.Unlock()
	short := b.isShort()
	for _, s := range holders {
		if overdue := s.idleSweeps.Add(1) > patienceSweeps; overdue || short {
			s.reclaim(overdue && short)
		}
	}
}

// share is what one buffer has of a budget. With no budget, it costs nothing and never waits.
type share struct {
	budget *budget
	// reclaim asks for what is spare. With force, it ends a connection whose peer is the reason that the rest is in use.
	reclaim    func(force bool)
	bytes      int64
	idleSweeps atomic.Int32
}

// advance notes that the buffer's peer is keeping up.
func (s *share) advance() {
	if s.idleSweeps.Load() != 0 {
		s.idleSweeps.Store(0)
	}
}

// resize is told what the buffer now takes.
func (s *share) resize(bytes int) {
	if change := int64(bytes) - s.bytes; s.budget != nil && change != 0 {
		s.hold(int64(bytes))
		s.budget.add(change)
	}
}

// grow is resize for a buffer that can wait for room, and that will take final bytes in the end.
func (s *share) grow(bytes, final int, hopeless *atomic.Bool) bool {
	if s.budget == nil {
		return true
	}
	if !s.budget.await(int64(bytes)-s.bytes, int64(final)-s.bytes, s.bytes, hopeless) {
		return false
	}
	s.hold(int64(bytes))
	s.advance()
	return true
}

// tryGrow is grow for a buffer that can do without.
func (s *share) tryGrow(bytes int) bool {
	if s.budget == nil {
		return true
	}
	more := int64(bytes) - s.bytes
	if s.budget.isShort() || !s.budget.take(more, more, s.bytes) {
		return false
	}
	s.hold(int64(bytes))
	return true
}

func (s *share) hold(bytes int64) {
	if b := s.budget; bytes == 0 || s.bytes == 0 {
		b.mu.Lock()
		if delete(b.holders, s); bytes > 0 {
			b.holders[s] = struct{}{}
		}
		b.mu.Unlock()
		s.advance()
	}
	s.bytes = bytes
}

func (s *share) isShort() bool { return s.budget != nil && s.budget.isShort() }
