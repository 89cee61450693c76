// Package keyindex is the index from hashes to the positions of records in the CommitLog.
// What it finds may have another key with the same hash, so the caller checks the record itself.
//
// The index is cut as the log is: a hash table for each segment, in memory until the segment
// is sealed and then in one file. An entry takes eight bytes, and nothing is ever sorted.
//
// One goroutine calls Begin and Add, and any may call the rest.
package keyindex

import (
	"sync"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// bucketEntries is how many entries a bucket has on average when its table grows.
const bucketEntries = 256

const recentEntries = 128

// Query picks the entries whose hashes agree with one, but for some bits.
type Query struct {
	Hash   uint32
	Ignore uint32 // at most TopBits
}

// TopBits are those of a hash that play no part in choosing its bucket, however large a segment is.
const TopBits = 0xFC00_0000

// entry is a hash in its upper half, and a position less its segment's base in the lower.
type entry uint64

func (e entry) hash() uint32 { return uint32(e >> 32) }

// Table is one segment's share of the index.
type Table struct {
	base    int64
	count   int
	buckets [][]entry // a power of two of them
	// recent are not in their buckets yet. Each of those misses the processor's cache, which costs far less for many at once.
	recent []entry
}

// NewTable returns the empty table of the segment that begins at base.
func NewTable(base int64) *Table { return &Table{base: base, buckets: make([][]entry, 1)} }

func bucketOf(hash uint32, buckets int) int { return int(hash) & (buckets - 1) }

// Add notes a record. Positions must not go down.
func (t *Table) Add(hash uint32, position int64) {
	if t.recent = append(t.recent, entry(hash)<<32|entry(position-t.base)); len(t.recent) == recentEntries {
		t.settle()
	}
}

// settle puts the recent entries in their buckets. With none, it changes nothing.
func (t *Table) settle() {
	if len(t.recent) == 0 {
		return
	}
	if t.count += len(t.recent); t.count > bucketEntries*len(t.buckets) {
		old := t.buckets
		t.buckets = make([][]entry, 4*len(old))
		for _, bucket := range old {
			t.put(bucket)
		}
	}
	t.put(t.recent)
	t.recent = t.recent[:0]
}

func (t *Table) put(entries []entry) {
	for _, e := range entries {
		bucket := &t.buckets[bucketOf(e.hash(), len(t.buckets))]
		if *bucket == nil {
			*bucket = make([]entry, 0, bucketEntries/4)
		}
		*bucket = append(*bucket, e)
	}
}

// Find returns the positions of the records that a query picks, in ascending order and each once.
func (t *Table) Find(q Query) (positions []int64) {
	for _, entries := range [][]entry{t.buckets[bucketOf(q.Hash, len(t.buckets))], t.recent} {
		for _, e := range entries {
			positions = e.collect(positions, q, t.base)
		}
	}
	return positions
}

func (e entry) collect(positions []int64, q Query, base int64) []int64 {
	if (e.hash()^q.Hash)&^q.Ignore != 0 {
		return positions
	}
	if position := base + int64(uint32(e)); len(positions) == 0 || positions[len(positions)-1] != position {
		return append(positions, position)
	}
	return positions
}

// Index holds the tables of a log.
type Index struct {
	disk    vfs.FS
	dir     string
	readers *vfs.Readers
	writing sync.Mutex

	mu       sync.RWMutex
	open     *Table
	inMemory map[int64]*Table // by base: the open one, and those whose files are not yet written
}

// New returns an index whose files are in dir.
func New(disk vfs.FS, dir string) *Index {
	return &Index{disk: disk, dir: dir, readers: vfs.NewReaders(disk), open: NewTable(0), inMemory: map[int64]*Table{}}
}

// Close closes the files.
func (x *Index) Close() { x.readers.Close() }

// Begin starts the table of the segment at base, at the size that the last one came to need.
func (x *Index) Begin(base int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open.settle()
	x.open = &Table{base: base, buckets: make([][]entry, len(x.open.buckets))}
	x.inMemory[base] = x.open
}

// Add notes a record of the segment that was begun last.
func (x *Index) Add(hash uint32, position int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.open.Add(hash, position)
}

// Find is Table.Find for a segment. If its file is missing or damaged, the caller can make the table again and Save it.
func (x *Index) Find(segment commitlog.Segment, q Query) ([]int64, error) {
	x.mu.RLock()
	if t := x.inMemory[segment.Base]; t != nil {
		defer x.mu.RUnlock()
		return t.Find(q), nil
	}
	x.mu.RUnlock()
	return x.findInFile(segment, q)
}

// Write saves the table of a segment that has been sealed, and frees it.
func (x *Index) Write(segment commitlog.Segment) error {
	x.mu.RLock()
	t := x.inMemory[segment.Base]
	x.mu.RUnlock()
	if t == nil {
		return nil
	}
	if err := x.Save(segment, t); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.inMemory, segment.Base)
	return nil
}
