package client

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lookahead is how much work a consumer fetches before it can begin it. It is enough to keep quick
	// handlers busy, and for slow ones it is nothing, so that they leave the backlog to other consumers.
	lookahead   = 20 * time.Millisecond
	maxPrefetch = 4096
	// maxPop is small enough for a pop's bodies to stay in the processor's cache on their way.
	maxPop = 512
	// From a prefetch of busyPrefetch on, busyFetchers pops at a time are worth it.
	busyPrefetch, busyFetchers = 256, 4
)

// shelf holds the lots that have messages which no worker has begun, and says how many more to fetch.
type shelf struct {
	batchSize int
	ordered   bool
	closed    atomic.Bool

	mu       sync.Mutex
	stocked  sync.Cond // for workers
	roomy    sync.Cond // for fetchers
	lots     []*lot
	handoffs []func()
	waiting  int // messages
	idle     int // workers

	prefetch int
	taken    int // since takenAt
	takenAt  time.Time
}

func newShelf(config *Consumer) *shelf {
	s := &shelf{batchSize: config.BatchSize, ordered: config.Ordered, takenAt: time.Now()}
	s.stocked.L, s.roomy.L = &s.mu, &s.mu
	return s
}

// room returns how many messages to ask for, or 0 if it is not yet worth asking.
func (s *shelf) room() int {
	if s.ordered { // A lot is one worker's.
		if s.idle <= len(s.lots) {
			return 0
		}
		return max(s.batchSize, s.prefetch)
	}
	if room := s.idle*s.batchSize + s.prefetch - s.waiting; 2*room >= s.prefetch {
		return room
	}
	return 0
}

// awaitRoom returns how many messages to ask for, or 0 once the shelf is closed. A spare fetcher waits until the consumer is busy.
func (s *shelf) awaitRoom(spare bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; !s.isClosed(); s.roomy.Wait() {
		if elapsed := time.Since(s.takenAt); elapsed >= lookahead {
			s.prefetch, s.taken, s.takenAt = min(int(time.Duration(s.taken)*lookahead/elapsed), maxPrefetch), 0, time.Now()
		}
		if room := s.room(); room > 0 && (!spare || s.prefetch >= busyPrefetch) {
			return min(room, max(maxPop, s.batchSize))
		}
	}
	return 0
}

// put returns false if the shelf is closed.
func (s *shelf) put(l *lot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed() {
		return false
	}
	s.lots, s.waiting = append(s.lots, l), s.waiting+len(l.deliveries)
	s.stocked.Signal()
	return true
}

// putHandoff drops it if the shelf is closed. The broker finds another taker when the connection ends.
func (s *shelf) putHandoff(handle func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handoffs = append(s.handoffs, handle)
	s.stocked.Signal()
}

// job is some messages of a lot, or else a handoff.
type job struct {
	lot      *lot
	from, to int
	handoff  func()
}

// take waits for the next job. It returns an empty one once the shelf is closed.
func (s *shelf) take() job {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.lots)+len(s.handoffs) == 0 && !s.isClosed() {
		s.idle++
		s.roomy.Broadcast()
		s.stocked.Wait()
		s.idle--
	}
	if s.isClosed() {
		return job{}
	}
	if len(s.handoffs) > 0 {
		next := s.handoffs[0]
		s.handoffs = slices.Delete(s.handoffs, 0, 1)
		s.stocked.Signal() // This worker may have been woken for a lot.
		return job{handoff: next}
	}
	hadRoom, l := s.room() > 0, s.lots[0]
	from, to := l.next, len(l.deliveries)
	if !s.ordered {
		to = min(to, from+s.batchSize)
	}
	if l.next, s.waiting, s.taken = to, s.waiting-(to-from), s.taken+to-from; to == len(l.deliveries) {
		s.lots = slices.Delete(s.lots, 0, 1)
	}
	if len(s.lots) > 0 && s.idle > 0 {
		s.stocked.Signal()
	}
	if !hadRoom && s.room() > 0 {
		s.roomy.Broadcast()
	}
	return job{lot: l, from: from, to: to}
}

// withdraw gives back the messages of the chosen lots that no worker has begun.
func (s *shelf) withdraw(chosen func(*lot) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lots = slices.DeleteFunc(s.lots, func(l *lot) bool {
		if !chosen(l) {
			return false
		}
		l.release(l.next, len(l.deliveries))
		s.waiting, s.prefetch = s.waiting-(len(l.deliveries)-l.next), 0
		return true
	})
}

func (s *shelf) isClosed() bool { return s.closed.Load() }

func (s *shelf) close() {
	s.closed.Store(true)
	s.withdraw(func(*lot) bool { return true }) // After its lock, nobody who missed the flag has yet to wait.
	s.stocked.Broadcast()
	s.roomy.Broadcast()
}
