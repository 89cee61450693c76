package state

import (
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/retention"
)

// Segments describes the retained segments to package retention.
func (s *State) Segments() []retention.Segment {
	s.mu.RLock()
	segments, end := make([]retention.Segment, len(s.retained.spans)), s.end
	for i, span := range slices.Backward(s.retained.spans) {
		segments[i] = retention.Segment{Base: span.base, End: end, Newest: time.UnixMilli(span.newest)}
		if end = span.base - span.gap; span.firstEntry != 0 {
			segments[i].FirstEntry = time.UnixMilli(span.firstEntry)
		}
	}
	stored := s.storedBefore(s.end)
	s.mu.RUnlock()
	for item := range stored {
		segments[sort.Search(len(segments), func(i int) bool { return item.Body < segments[i].End })].HeldBytes += int64(item.Size)
	}
	return segments
}

// readings adds, to the groups' own, one with no group for each queue that none reads.
// Dead letters' queues are left out, since their messages are held anyway, and so are traces, which are only ever looked up.
func (s *State) readings() []group.Reading {
	s.mu.RLock()
	defer s.mu.RUnlock()
	readings, read := s.groups.Readings(&s.topics), map[string]bool{}
	for _, reading := range readings {
		read[reading.Topic] = true
	}
	for t := range s.topics.All() {
		if !read[t.Name] && !strings.HasPrefix(t.Name, protocol.DeadLetterPrefix) && t.Name != protocol.TraceTopic {
			for _, queue := range t.Queues {
				readings = append(readings, group.Reading{Topic: t.Name, Queue: queue})
			}
		}
	}
	return readings
}

// firstUnread returns the offset and the entry of the next message for a reader, if there is one.
func (s *State) firstUnread(reading group.Reading) (int64, []consumequeue.Entry, error) {
	oldest, _ := s.Bounds(reading.Queue)
	return s.Entries(reading.Queue, max(oldest, reading.Offset), 1, nil)
}

// Claims returns what is unread, for package retention.
func (s *State) Claims() ([]retention.Claim, error) {
	first := map[[2]string]retention.Claim{}
	for _, reading := range s.readings() {
		if reading.Released {
			continue
		}
		_, unread, err := s.firstUnread(reading)
		if err != nil {
			return nil, err
		}
		key := [2]string{reading.Group, reading.Topic}
		if earlier, found := first[key]; len(unread) > 0 && (!found || unread[0].Position < earlier.Position) {
			first[key] = retention.Claim{Group: reading.Group, Topic: reading.Topic, Position: unread[0].Position}
		}
	}
	return slices.Collect(maps.Values(first)), nil
}

// TrimBefore returns the record that drops the queues' entries before the segment at base.
// The held messages there should have been carried forward.
func (s *State) TrimBefore(base int64) (*record.Trim, error) {
	ends, err := s.queues.EndsBefore(base)
	if err != nil {
		return nil, s.mend(err)
	}
	unread := map[string]int64{}
	for _, reading := range s.readings() {
		if reading.Group == "" || int(reading.Queue) >= len(ends) {
			continue
		}
		offset, _, err := s.firstUnread(reading)
		if err != nil {
			return nil, err
		}
		if offset < ends[reading.Queue] {
			unread[reading.Group] += ends[reading.Queue] - offset
		}
	}
	trim := &record.Trim{Base: base, Oldest: ends}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		trim.Discarded = append(trim.Discarded, record.Discarded{Group: name, Count: unread[name]})
	}
	return trim, nil
}
