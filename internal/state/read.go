package state

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
)

// Bounds returns the offset of a queue's oldest message, and the offset that its next will get.
func (s *State) Bounds(queue consumequeue.ID) (oldest, end int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.bounds(queue)
}

func (s *State) bounds(queue consumequeue.ID) (oldest, end int64) {
	return s.retained.oldestOf(queue), s.queues.End(queue)
}

// Entries is consumequeue.Index.Read.
func (s *State) Entries(queue consumequeue.ID, offset int64, limit int, buffer []consumequeue.Entry) (int64, []consumequeue.Entry, error) {
	first, entries, err := s.queues.Read(queue, offset, limit, buffer)
	return first, entries, s.mend(err)
}

// Count returns how many messages a queue has from one offset up to another. Offsets that a recovery skipped do not count.
func (s *State) Count(queue consumequeue.ID, from, to int64) int64 {
	if from >= to || !s.queues.HasGaps() {
		return max(0, to-from)
	}
	beyond := s.countFrom(queue, to) // First, so that what arrives meanwhile cannot make it negative.
	return max(0, s.countFrom(queue, from)-beyond)
}

func (s *State) countFrom(queue consumequeue.ID, offset int64) int64 {
	first, entries, err := s.Entries(queue, offset, 1, nil)
	if err != nil { // The index is being mended.
		first, entries = offset, make([]consumequeue.Entry, 1)
	}
	if len(entries) == 0 {
		return 0
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	count := s.queues.End(queue) - first
	for _, span := range s.retained.spans {
		if span.base > entries[0].Position {
			count -= span.gap
		}
	}
	return count
}

// OffsetAt returns the offset of the first message that entered a queue at or after a time, or the queue's end.
func (s *State) OffsetAt(queue consumequeue.ID, time int64) (int64, error) {
	oldest, _ := s.Bounds(queue)
	offset, err := s.queues.Search(queue, oldest, func(e consumequeue.Entry) bool { return e.Time >= time })
	return offset, s.mend(err)
}

// mend has a damaged index file rebuilt, so that trying again will soon succeed.
func (s *State) mend(err error) error {
	damage, ok := errors.AsType[*consumequeue.FileError](err)
	if !ok {
		return err
	}
	s.chores.add(choreKey{"rebuild", damage.Segment.Base}, func() error { return s.rebuild(damage.Segment) })
	return fmt.Errorf("%w; it is being rebuilt", err)
}

// LogBytes returns the size of the log that is kept.
func (s *State) LogBytes() (bytes int64) {
	for _, segment := range s.config.CommitLog.Segments() {
		bytes += max(0, cmp.Or(segment.End, s.End())-segment.Base)
	}
	return bytes
}

// OldestTime returns when the oldest retained message entered its queue, or 0.
func (s *State) OldestTime() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, span := range s.retained.spans {
		if span.firstEntry != 0 {
			return span.firstEntry
		}
	}
	return 0
}
