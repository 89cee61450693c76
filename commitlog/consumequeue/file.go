package consumequeue

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// A sealed segment's file is made of little-endian blocks of fixed size, so that a lookup
// reads just the blocks that it needs. Each ends in a checksum that is seeded with its meaning.
//
//	header           u32 format version, u32 queues, u64 the segment's stamp
//	a slot per queue i64 first offset, u32 entries, u32 entries of all the queues before
//	the entries      i64 position, i64 time, i64 body, u32 size, u32 tag hash
const (
	FileSuffix = ".queues"

	headerBytes = 16 + codec.ChecksumBytes
	slotBytes   = 16 + codec.ChecksumBytes
	entryBytes  = 32 + codec.ChecksumBytes
)

var (
	errChecksum = errors.New("a checksum does not match")
	errOffsets  = errors.New("a queue's offsets are out of order")
)

// FileError reports that a segment's file is missing or damaged. The log can replace it.
type FileError struct {
	Segment commitlog.Segment
	Path    string
	Err     error
}

func (e *FileError) Error() string { return fmt.Sprintf("cannot read the index %s: %v", e.Path, e.Err) }
func (e *FileError) Unwrap() error { return e.Err }

// slot says where a queue's run is in a file.
type slot struct {
	first         int64
	count, before int64
}

func (s slot) end() int64 { return s.first + s.count }

func seed(queue ID, offset int64) uint32 { return uint32(queue)<<20 ^ uint32(offset) }

func (x *Index) path(segment commitlog.Segment) string {
	return filepath.Join(x.dir, commitlog.FileName(segment.Base, FileSuffix))
}

// Write writes the file of a segment that was given to Seal, and frees its entries.
func (x *Index) Write(segment commitlog.Segment) error {
	isIt := func(p *part) bool { return p.segment.Base == segment.Base }
	x.mu.RLock()
	sealed := x.sealed
	x.mu.RUnlock()
	if !slices.ContainsFunc(sealed, isIt) { // It has been detached meanwhile.
		return nil
	}
	written := *sealed[slices.IndexFunc(sealed, isIt)]

	if err := vfs.WriteFile(x.disk, written.path, written.encode()); err != nil {
		return err
	}
	written.runs = nil
	x.Reopen(segment)

	x.mu.Lock()
	defer x.mu.Unlock()
	x.sealed = slices.Clone(x.sealed)
	x.sealed[slices.IndexFunc(x.sealed, isIt)] = &written
	return nil
}

func (p *part) encode() []byte {
	le, entries := binary.LittleEndian, 0
	data := le.AppendUint32(nil, commitlog.FormatVersion)
	data = le.AppendUint32(data, uint32(p.queues))
	data = codec.AppendChecksum(le.AppendUint64(data, p.segment.Stamp), 0, 0)
	for queue, r := range p.runs {
		data = le.AppendUint64(data, uint64(r.first))
		data = le.AppendUint32(data, uint32(len(r.entries)))
		data = le.AppendUint32(data, uint32(entries))
		data = codec.AppendChecksum(data, len(data)+codec.ChecksumBytes-slotBytes, seed(ID(queue), 0))
		entries += len(r.entries)
	}
	data = slices.Grow(data, entries*entryBytes)
	for queue, r := range p.runs {
		for i, e := range r.entries {
			start := len(data)
			data = le.AppendUint64(data, uint64(e.Position))
			data = le.AppendUint64(data, uint64(e.Time))
			data = le.AppendUint64(data, uint64(e.Body))
			data = le.AppendUint32(data, e.Size)
			data = le.AppendUint32(data, e.Tag)
			data = codec.AppendChecksum(data, start, seed(ID(queue), r.first+int64(i)))
		}
	}
	return data
}

// Attach adds the file of the segment after those that the index has, or returns a *FileError.
func (x *Index) Attach(segment commitlog.Segment) error {
	p := &part{segment: segment, path: x.path(segment)}
	header, err := x.readBlock(p, 0, headerBytes, 0)
	if err != nil {
		return err
	}
	le := binary.LittleEndian
	if le.Uint32(header) != commitlog.FormatVersion || le.Uint64(header[8:]) != segment.Stamp {
		return p.failure(errors.New("it was made from another log"))
	}
	p.queues = int(le.Uint32(header[4:]))

	x.mu.Lock()
	defer x.mu.Unlock()
	x.sealed = append(slices.Clip(x.sealed), p)
	return nil
}

// Detach lets go of the segments that chosen picks, and leaves their files alone. They must be the
// first, which have expired, or the last, which are to be sealed again. Only Write's goroutine may call it.
func (x *Index) Detach(chosen func(commitlog.Segment) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.sealed = slices.DeleteFunc(slices.Clone(x.sealed), func(p *part) bool {
		if chosen(p.segment) {
			x.Reopen(p.segment)
		}
		return chosen(p.segment)
	})
}

// Reopen makes the index read a segment's file afresh, after it has been replaced.
func (x *Index) Reopen(segment commitlog.Segment) { x.readers.Forget(x.path(segment)) }

func (p *part) failure(err error) error {
	return &FileError{Segment: p.segment, Path: p.path, Err: err}
}

func (x *Index) readBlock(p *part, at int64, size int, seed uint32) ([]byte, error) {
	block, err := x.readers.Gather(p.path, nil, vfs.Extent{Start: at, Size: size})
	if err != nil {
		return nil, p.failure(err)
	}
	block, ok := codec.CutChecksum(block, seed)
	if !ok {
		return nil, p.failure(errChecksum)
	}
	return block, nil
}

func (x *Index) slot(p *part, queue ID) (slot, error) {
	if int(queue) >= p.queues {
		return slot{}, nil
	}
	if p.runs != nil {
		return slot{first: p.runs[queue].first, count: int64(len(p.runs[queue].entries))}, nil
	}
	block, err := x.readBlock(p, headerBytes+int64(queue)*slotBytes, slotBytes, seed(queue, 0))
	if err != nil {
		return slot{}, err
	}
	le := binary.LittleEndian
	return slot{first: int64(le.Uint64(block)), count: int64(le.Uint32(block[8:])), before: int64(le.Uint32(block[12:]))}, nil
}

func (x *Index) readEntries(p *part, s slot, queue ID, offset int64, limit int, buffer []Entry) ([]Entry, error) {
	if offset < s.first || offset >= s.end() {
		return nil, p.failure(errOffsets)
	}
	blocks, err := x.readers.Gather(p.path, nil, vfs.Extent{
		Start: headerBytes + int64(p.queues)*slotBytes + (s.before+offset-s.first)*entryBytes,
		Size:  int(min(int64(limit), s.end()-offset)) * entryBytes,
	})
	if err != nil {
		return nil, p.failure(err)
	}
	le, entries := binary.LittleEndian, buffer[:0]
	for block := range slices.Chunk(blocks, entryBytes) {
		block, ok := codec.CutChecksum(block, seed(queue, offset+int64(len(entries))))
		if !ok {
			return nil, p.failure(errChecksum)
		}
		entries = append(entries, Entry{
			Position: int64(le.Uint64(block)), Time: int64(le.Uint64(block[8:])), Body: int64(le.Uint64(block[16:])),
			Size: le.Uint32(block[24:]), Tag: le.Uint32(block[28:]),
		})
	}
	return entries, nil
}
