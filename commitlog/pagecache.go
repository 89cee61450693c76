package commitlog

import "sync/atomic"

// Writing into pages that were just freed is two or three times as fast as into ever new ones. So the
// page cache is told, a step at a time, to drop what lies behind the head: soon while all readers
// keep up, as on a slave, and much later while somebody reads from further back.
const (
	leastCachedBytes = 64 << 20
	mostCachedBytes  = 1 << 30
	uncacheBytes     = 4 << 20
)

// pageCache tracks how much of what has been written is left in the page cache.
type pageCache struct {
	wanted      atomic.Bool // a read has missed the tail
	wantedUntil int64       // the position of the head up to which that counts
	dropped     int64       // the position before which it has been let go
}

func (c *pageCache) noteRead() {
	if !c.wanted.Load() {
		c.wanted.Store(true)
	}
}

// keptFrom returns the first position that is worth keeping.
func (c *pageCache) keptFrom(head int64) int64 {
	if c.wanted.Swap(false) {
		c.wantedUntil = head + mostCachedBytes
	}
	if head < c.wantedUntil {
		return head - mostCachedBytes
	}
	return head - leastCachedBytes
}

func (l *Log) uncache() {
	c := &l.cache
	if kept := c.keptFrom(l.head.position); kept-c.dropped >= uncacheBytes {
		// Only whole pages are dropped, and they can be huge, so each step overlaps the last.
		c.dropped = max(c.dropped, kept-mostCachedBytes) // Positions may have been skipped.
		segment := l.segmentAt(c.dropped)
		start := max(0, segment.offsetOf(c.dropped)-uncacheBytes)
		l.disk.Uncache(segment.path, Extent{Start: start, Size: 2 * uncacheBytes})
		c.dropped += uncacheBytes
	}
}
