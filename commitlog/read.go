package commitlog

import (
	"errors"
	"io"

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
		l.cache.noteRead()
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

// Damaged returns a *CorruptionError for bytes that failed their check, and remembers it.
func (l *Log) Damaged(position int64, cause error) error {
	var err error = l.segmentAt(position).damaged(position, cause.Error())
	l.damage.Store(&err)
	return err
}

// Damage returns the last damage that reading has met, or nil. Any goroutine may call it.
func (l *Log) Damage() error {
	if err := l.damage.Load(); err != nil {
		return *err
	}
	return nil
}
