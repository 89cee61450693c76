package commitlog

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"sort"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Extent is a run of bytes of one entry, which starts at a position.
type Extent = vfs.Extent

// Gather appends some extents to dst, and on an error those before it. They are not checked:
// records carry their own checksums. It uses extents as scratch space.
func (l *Log) Gather(dst []byte, extents []Extent) (_ []byte, err error) {
	for len(extents) > 0 && err == nil {
		l.mu.RLock()
		recent, segment := l.tail.bytesAt(extents[0]), l.segmentAt(extents[0].Start)
		l.mu.RUnlock()
		if recent != nil {
			dst, extents = append(dst, recent...), extents[1:]
			continue
		}

		if extents[0].Start < segment.Base {
			return dst, ErrExpired
		}
		// The extents were in the log before the segment was looked up, so if it is open it has all that follow.
		position, count := extents[0].Start, 0
		for ; count == 0 || count < len(extents) && segment.has(extents[count].Start); count++ {
			extents[count].Start = segment.offsetOf(extents[count].Start)
		}
		if dst, err = l.readers.Gather(segment.path, dst, extents[:count]...); errors.Is(err, io.EOF) {
			err = segment.damaged(position, "the file ends before the records from here on do")
		}
		extents = extents[count:]
	}
	return dst, err
}

// Damaged returns a *CorruptionError for bytes from Gather that failed their check.
func (l *Log) Damaged(position int64, cause error) error {
	return l.segmentAt(position).damaged(position, cause.Error())
}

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
	if from < l.FirstIndex() || to <= from || to > l.head.index+1 {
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
		if e, ok := l.tail.entry(index); ok {
			more = add(e)
			continue
		}
		segment, start := l.seek(index)
		err := l.scan(segment, start, func(e Entry, end mark) bool {
			l.cursor = end
			if e.Index >= index {
				more = add(e)
			}
			return more && end.position != segment.End
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Term returns the term of an entry in the log, or of the one just before the first.
func (l *Log) Term(index uint64) (uint64, error) {
	for _, known := range []mark{l.head, l.cursor, l.segments()[0].before} {
		if index == known.index {
			return known.term, nil
		}
	}
	entries, err := l.Entries(index, index+1, 0)
	if err != nil {
		return 0, err
	}
	return entries[0].Term, nil
}

// seek returns the segment that holds an entry, and the nearest known mark before the entry.
func (l *Log) seek(index uint64) (*Segment, mark) {
	segments := l.segments()
	segment := &segments[sort.Search(len(segments), func(i int) bool { return segments[i].before.index >= index })-1]
	if l.cursor.index > segment.before.index && l.cursor.index < index {
		return segment, l.cursor
	}
	return segment, segment.start()
}

// scan visits a segment's entries, each with the mark after it, until visit returns false.
func (l *Log) scan(segment *Segment, from mark, visit func(Entry, mark) bool) error {
	file, err := l.disk.Open(segment.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for s := newScanner(file, segment, from); ; {
		e, err := s.next(nil)
		if errors.Is(err, errNoFrame) {
			return segment.damaged(s.at.position, err.Error())
		}
		if err != nil || !visit(e, s.at) {
			return err
		}
	}
}
