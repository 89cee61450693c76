// Package consumequeue is the index from a queue's offsets to records in the CommitLog.
//
// The index is cut as the log is. The open segment's entries are in memory; a sealed
// segment's are in one file, which holds a run of entries for each queue. So a queue has no
// file of its own, and costs a few words of memory however long it is.
//
// One goroutine changes an Index, another may write its files, and any may read it.
package consumequeue

import (
	"slices"
	"sync"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// ID numbers a queue among all of a broker group's. Numbers are dense and never reused.
type ID uint32

// Entry is one message's place in a queue.
type Entry struct {
	Position int64  // of the record that put it there; ascending within a queue
	Time     int64  // when that was, in epoch milliseconds
	Body     int64  // the position of the record that holds the message; often Position
	Size     uint32 // of that record
	Tag      uint32 // the hash of the message's tag
}

// run is one queue's entries in one segment.
type run struct {
	first   int64 // the offset of entries[0], or of the next entry if there is none
	entries []Entry
}

func (r *run) end() int64 { return r.first + int64(len(r.entries)) }

// part is a sealed segment's share of the index. It is never changed, only replaced.
type part struct {
	segment commitlog.Segment
	path    string
	queues  int   // how many queues there were when it was sealed
	runs    []run // until its file is written
}

// Index holds every queue of a broker group.
type Index struct {
	disk    vfs.FS
	dir     string
	readers *vfs.Readers

	mu      sync.RWMutex
	skipped int64   // the sum of all Skips
	open    []run   // by ID
	sealed  []*part // oldest first; replaced as a whole, so that readers can search it unlocked
}

// New returns an index with no queues, whose files are in dir.
func New(disk vfs.FS, dir string) *Index {
	return &Index{disk: disk, dir: dir, readers: vfs.NewReaders(disk)}
}

// Close closes the files.
func (x *Index) Close() { x.readers.Close() }

// NewQueue adds an empty queue. It begins after the skipped offsets, since it may have existed in the writes that were lost.
func (x *Index) NewQueue() ID {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open = append(x.open, run{first: x.skipped})
	return ID(len(x.open) - 1)
}

// Len returns how many queues have been made.
func (x *Index) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.open)
}

// Add puts e at the end of a queue and returns its offset.
func (x *Index) Add(queue ID, e Entry) int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	r := &x.open[queue]
	r.entries = append(r.entries, e)
	return r.end() - 1
}

// End returns the offset that a queue's next entry will get.
func (x *Index) End(queue ID) int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.open[queue].end()
}

// Seal makes the entries added since the last Seal those of segment. They stay in memory until Write.
func (x *Index) Seal(segment commitlog.Segment) {
	x.mu.Lock()
	defer x.mu.Unlock()
	runs := x.open
	x.open = make([]run, len(runs))
	for i := range runs {
		x.open[i].first = runs[i].end()
	}
	sealed := &part{segment: segment, path: x.path(segment), queues: len(runs), runs: runs}
	x.sealed = append(slices.Clip(x.sealed), sealed)
}

// Skip leaves n offsets of every queue unused. It must directly follow Seal or Code.
func (x *Index) Skip(n int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.skipped += n
	for i := range x.open {
		x.open[i].first += n
	}
}

// HasGaps reports whether any offsets have ever been skipped.
func (x *Index) HasGaps() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.skipped > 0
}

// Code is the index's part of a checkpoint, which must directly follow Seal: where each queue ends.
func (x *Index) Code(c *codec.Codec) {
	codec.Int(c, &x.skipped)
	codec.Slice(c, &x.open, func(r *run, c *codec.Codec) { codec.Int(c, &r.first) })
}
