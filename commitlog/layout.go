package commitlog

import (
	"slices"
	"sort"
)

// layout is the log's list of segments. It is never changed, only replaced, so that reading it takes no lock.
type layout struct {
	segments []Segment // oldest first; the last is open
	boundary int64
}

func (l *Log) open() *Segment {
	segments := l.Segments()
	return &segments[len(segments)-1]
}

func (l *Log) rearrange(change func(*layout)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := *l.layout.Load()
	next.segments = slices.Clone(next.segments)
	change(&next)
	l.layout.Store(&next)
}

func (a *layout) add(next Segment) {
	if len(a.segments) > 0 {
		a.segments[len(a.segments)-1].seal(next)
	}
	a.segments = append(a.segments, next)
}

// segmentAt returns the last segment that begins at or before a position, or else the first.
func (l *Log) segmentAt(position int64) *Segment {
	segments := l.Segments()
	after := sort.Search(len(segments), func(i int) bool { return segments[i].Base > position })
	return &segments[max(0, after-1)]
}

// Segments returns every segment, oldest first: those kept from before the base checkpoint,
// the sealed ones and the open one. They must not be changed.
func (l *Log) Segments() []Segment { return l.layout.Load().segments }

// Sealed returns the segments between the base checkpoint and the open one, oldest first. They must not be changed.
func (l *Log) Sealed() []Segment {
	a := l.layout.Load()
	first := sort.Search(len(a.segments), func(i int) bool { return a.segments[i].Base >= a.boundary })
	return a.segments[first : len(a.segments)-1]
}

// FirstIndex returns the index of the first entry that the log has, or would have.
func (l *Log) FirstIndex() uint64 { return l.Segments()[0].before.index + 1 }
