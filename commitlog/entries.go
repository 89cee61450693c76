package commitlog

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
)

// waypointBytes is how far apart the remembered marks are, and so the most that is read to find an entry.
const waypointBytes = 1 << 20

// EntriesOf yields the entries of a sealed segment. Any goroutine may call it.
func (l *Log) EntriesOf(segment Segment) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		err := l.scan(&segment, segment.start(), func(e Entry, end mark) bool {
			return yield(e, nil) && end.position < segment.End
		})
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// Entries returns entries from index from, and before index to: at least one, and beyond
// that no more than about maxBytes. Their data must not be changed.
func (l *Log) Entries(from, to uint64, maxBytes int64) ([]Entry, error) {
	if to <= from || to > l.head.index+1 {
		return nil, fmt.Errorf("commitlog: entries %d to %d are not all in the log", from, to-1)
	}
	var entries []Entry
	add := func(e Entry) (more bool) {
		entries = append(entries, e)
		maxBytes -= e.Size()
		return e.Index+1 < to && maxBytes > 0
	}
	for more := true; more; {
		index := from + uint64(len(entries))
		if recent := l.tail.entry(index); recent != nil {
			more = add(recent.Entry)
			continue
		}
		err := l.scanFrom(index, func(e Entry, _ mark) bool {
			more = add(e)
			return more
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Term returns the term of an entry in the log, or of the one just before the first.
func (l *Log) Term(index uint64) (uint64, error) {
	after, err := l.markAfter(index)
	return after.term, err
}

// markAfter returns the mark at the end of an entry.
func (l *Log) markAfter(index uint64) (found mark, err error) {
	for _, known := range []mark{l.head, l.Segments()[0].before} {
		if index == known.index {
			return known, nil
		}
	}
	if recent := l.tail.entry(index); recent != nil {
		return recent.end, nil
	}
	err = l.scanFrom(index, func(_ Entry, end mark) bool {
		found = end
		return false
	})
	return found, err
}

// scanFrom visits entries from an index on, until visit returns false or their segment ends.
func (l *Log) scanFrom(index uint64, visit func(Entry, mark) bool) error {
	segments := l.Segments()
	after := sort.Search(len(segments), func(i int) bool { return segments[i].before.index >= index })
	if after == 0 {
		return ErrExpired
	}
	segment := &segments[after-1]
	start := segment.start()
	if i, _ := l.findWaypoint(index); i > 0 && l.waypoints[i-1].index > start.index {
		start = l.waypoints[i-1]
	}
	reached := false
	err := l.scan(segment, start, func(e Entry, end mark) bool {
		l.noteWaypoint(e, end)
		reached = e.Index >= index
		return (!reached || visit(e, end)) && end.position != segment.End
	})
	if err == nil && !reached {
		return l.Damaged(segment.Base, fmt.Errorf("the segment ends before entry %d, and the next begins after it", index))
	}
	return err
}

func (l *Log) findWaypoint(index uint64) (int, bool) {
	return slices.BinarySearchFunc(l.waypoints, index, func(m mark, index uint64) int { return cmp.Compare(m.index, index) })
}

// noteWaypoint remembers the mark after an entry, if that entry crosses a multiple of waypointBytes.
func (l *Log) noteWaypoint(e Entry, end mark) {
	if end.position/waypointBytes == (end.position-e.Size())/waypointBytes {
		return
	}
	expired, _ := l.findWaypoint(l.FirstIndex())
	l.waypoints = l.waypoints[expired:]
	if i, known := l.findWaypoint(end.index); !known {
		l.waypoints = slices.Insert(l.waypoints, i, end)
	}
}

// scan visits a segment's entries, each with the mark after it, until visit returns false.
func (l *Log) scan(segment *Segment, from mark, visit func(Entry, mark) bool) error {
	file, err := l.disk.Open(segment.path)
	if err != nil {
		if segment.Base < l.Segments()[0].Base {
			return ErrExpired
		}
		return err
	}
	defer file.Close()
	for s := newScanner(file, segment, from); ; {
		e, err := s.next(nil)
		if errors.Is(err, errNoFrame) {
			return l.Damaged(s.at.position, err)
		}
		if err != nil || !visit(e, s.at) {
			return err
		}
	}
}
