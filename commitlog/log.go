// Package commitlog is the broker's one log: a sequence of Raft entries in segment files,
// each entry in a checksummed frame. docs/storage-format.md draws the files.
//
// An entry is found by its index, and any byte of it by its position: the running sum of
// the sizes of all frames before it, which is the same on every replica.
//
// One goroutine owns a Log and makes all calls, except that any may call Gather, Damaged,
// Segments, Sealed, EntriesOf and the methods about the base. Nothing appended is durable before Sync returns. After any error from a method
// that writes, the owner must stop: what reached the disk is known again only after Open.
package commitlog

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// FormatVersion is the version of everything in a store: the log and the files derived from it.
const FormatVersion = 1

// A sync that need not grow its file takes half as long. So a small frame that does grow it brings zeros
// along, for the next frames to overwrite. Where the disk's bandwidth is the limit, frames are not small.
const (
	smallFrameBytes = 256 << 10
	paddingBytes    = 256 << 10 // at least
	paddingFrames   = 16        // at least
)

// Kind is what an entry holds. The log itself does not care.
type Kind uint32

// The kinds of entry.
const (
	KindBatch      Kind = 0 // records; empty when a master marks the start of its term
	KindMembership Kind = 1
)

// Entry is one Raft entry.
type Entry struct {
	Term, Index uint64
	Kind        Kind
	Data        []byte
}

// Size returns how far e advances the position. Its data is the last part of that.
func (e Entry) Size() int64 { return FrameHeaderBytes + int64(len(e.Data)) }

// Log is an open CommitLog folder.
type Log struct {
	disk    vfs.FS
	dir     string
	readers *vfs.Readers
	hard    hardStateFile

	mu     sync.RWMutex // guards tail against readers, and is held to replace layout
	tail   tail
	layout atomic.Pointer[layout]
	damage atomic.Pointer[error]
	cache  pageCache

	file      vfs.File // of the open segment
	fileBytes int64    // its size, padding included
	head      mark     // after the last frame
	synced    int64    // the position up to which frames are durable
	waypoints []mark   // some that have been passed, by index
	buffer    []byte
}

// LastIndex returns the index of the last entry, or 0.
func (l *Log) LastIndex() uint64 { return l.head.index }

// LastTerm returns the term of the last entry, or 0.
func (l *Log) LastTerm() uint64 { return l.head.term }

// End returns the position after the last entry.
func (l *Log) End() int64 { return l.head.position }

// SegmentBytes returns how much the open segment holds.
func (l *Log) SegmentBytes() int64 { return l.head.position - l.open().Base }

// UnsyncedBytes returns how much a power cut could take now.
func (l *Log) UnsyncedBytes() int64 { return l.head.position - l.synced }

// Append writes the entry that follows the last one. It keeps e.Data, which must not change.
func (l *Log) Append(e Entry) error {
	if e.Index != l.head.index+1 {
		return fmt.Errorf("commitlog: entry %d cannot follow entry %d", e.Index, l.head.index)
	}
	segment := l.open()
	header := newFrameHeader(e, l.head, l.synced)
	if err := l.writeFrame(header.append(l.buffer[:0], segment.salt), e.Data, segment.offsetOf(l.head.position)); err != nil {
		return err
	}

	l.head = header.end()
	l.mu.Lock()
	l.tail.add(e, l.head)
	l.mu.Unlock()
	l.noteWaypoint(e, l.head)
	l.uncache()
	return nil
}

// writeFrame joins a header and its data only if copying that costs less than a second write.
func (l *Log) writeFrame(frame, data []byte, offset int64) error {
	if size := int64(len(frame) + len(data)); size < smallFrameBytes {
		if frame, data = append(frame, data...), nil; offset+size > l.fileBytes {
			frame = append(frame, make([]byte, min(max(paddingBytes, paddingFrames*size), offset))...)
		}
	}
	l.buffer = frame
	for _, part := range [][]byte{frame, data} {
		if len(part) == 0 {
			break
		}
		if _, err := l.file.WriteAt(part, offset); err != nil {
			return err
		}
		offset += int64(len(part))
	}
	l.fileBytes = max(l.fileBytes, offset)
	return nil
}

// Sync makes everything appended durable.
func (l *Log) Sync() error {
	if l.UnsyncedBytes() == 0 {
		return nil
	}
	if err := l.file.Sync(); err != nil {
		return err
	}
	l.synced = l.head.position
	return nil
}

// Roll seals the open segment, which must not be empty, and opens one that begins gap
// positions later. If the process ends before the next entry is synced, Open undoes it.
func (l *Log) Roll(gap int64) error {
	if err := l.trim(); err != nil {
		return err
	}
	next, err := createSegment(l.disk, l.dir, l.head, gap)
	if err != nil {
		return err
	}
	file, err := l.disk.Open(next.path)
	if err != nil {
		return err
	}
	sealed := l.file
	l.file, l.fileBytes = file, segmentHeaderBytes

	l.rearrange(func(a *layout) { a.add(next) })
	l.head = next.start()
	return sealed.Close()
}

// trim cuts the open segment's file off after its last frame, and syncs it.
func (l *Log) trim() error {
	l.fileBytes = l.open().offsetOf(l.head.position)
	if err := l.file.Truncate(l.fileBytes); err != nil {
		return err
	}
	if err := l.file.Sync(); err != nil {
		return err
	}
	l.synced = l.head.position
	return nil
}

// Close closes the files. It does not sync.
func (l *Log) Close() error {
	l.readers.Close()
	err := l.hard.file.Close()
	if l.file != nil {
		err = errors.Join(err, l.file.Close())
	}
	return err
}
