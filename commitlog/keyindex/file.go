package keyindex

import (
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// A sealed segment's file is made of little-endian blocks, so that a lookup reads just three. Each ends in
// a checksum that is seeded with the format version, the segment's stamp, the block's place in the file
// and the number of buckets, which can change when a file is made again.
//
//	header            u32 buckets
//	a slot per bucket i64 where the bucket is in the file, u32 its entries
//	the buckets       for each entry, u32 position less the segment's base, u32 hash
const (
	FileSuffix = ".keys"

	headerBytes = 4 + codec.ChecksumBytes
	slotBytes   = 12 + codec.ChecksumBytes
	entryBytes  = 8
	// split is how many of a file's buckets one of a table's makes. Few are quicker to fill, and small ones to read.
	split = 8
	// largeBlockBytes is the most that is allocated for a block before the file is known to have all of it.
	largeBlockBytes = 64 << 10
)

func seed(segment commitlog.Segment, at int64, buckets int) uint32 {
	return segment.Seed() + uint32(at) + uint32(buckets)<<8
}

func (x *Index) path(segment commitlog.Segment) string {
	return filepath.Join(x.dir, commitlog.FileName(segment.Base, FileSuffix))
}

// Save writes a sealed segment's file.
func (x *Index) Save(segment commitlog.Segment, t *Table) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	defer x.readers.Forget(x.path(segment))
	return vfs.WriteFile(x.disk, x.path(segment), t.encode(segment))
}

func (t *Table) encode(segment commitlog.Segment) []byte {
	t.settle()
	le, buckets := binary.LittleEndian, split*len(t.buckets)
	entriesAt := headerBytes + buckets*slotBytes
	data := make([]byte, entriesAt, entriesAt+buckets*codec.ChecksumBytes+t.count*entryBytes)
	codec.AppendChecksum(le.AppendUint32(data[:0], uint32(buckets)), 0, seed(segment, 0, 0))
	var parts [split][]entry
	for i, bucket := range t.buckets {
		for _, e := range bucket {
			part := &parts[bucketOf(e.hash(), buckets)/len(t.buckets)]
			*part = append(*part, e)
		}
		for j, part := range parts {
			slotAt, start := headerBytes+(j*len(t.buckets)+i)*slotBytes, len(data)
			slot := le.AppendUint32(le.AppendUint64(data[:slotAt], uint64(start)), uint32(len(part)))
			codec.AppendChecksum(slot, slotAt, seed(segment, int64(slotAt), buckets))
			for _, e := range part {
				data = le.AppendUint64(data, uint64(e))
			}
			data, parts[j] = codec.AppendChecksum(data, start, seed(segment, int64(start), buckets)), part[:0]
		}
	}
	return data
}

func (x *Index) findInFile(segment commitlog.Segment, q Query) (positions []int64, err error) {
	le, path, buckets := binary.LittleEndian, x.path(segment), 0
	buffer := make([]byte, 0, 2*bucketEntries/split*entryBytes)
	read := func(at int64, size int) (block []byte, err error) {
		switch last := at + int64(size) - 1; {
		case at < 0 || last < 0:
			err = io.EOF
		case size > largeBlockBytes:
			_, err = x.readers.Gather(path, buffer, vfs.Extent{Start: last, Size: 1})
		}
		if err == nil {
			block, err = x.readers.Gather(path, buffer, vfs.Extent{Start: at, Size: size})
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the index %s: %w", path, err)
		}
		block, ok := codec.CutChecksum(block, seed(segment, at, buckets))
		if !ok {
			return nil, fmt.Errorf("the index %s is damaged, or was made from another log", path)
		}
		return block, nil
	}
	header, err := read(0, headerBytes)
	if err != nil {
		return nil, err
	}
	buckets = int(le.Uint32(header))
	slot, err := read(headerBytes+int64(bucketOf(q.Hash, buckets))*slotBytes, slotBytes)
	if err != nil || le.Uint32(slot[8:]) == 0 {
		return nil, err
	}
	bucket, err := read(int64(le.Uint64(slot)), int(le.Uint32(slot[8:]))*entryBytes+codec.ChecksumBytes)
	for e := range slices.Chunk(bucket, entryBytes) {
		positions = entry(le.Uint64(e)).collect(positions, q, segment.Base)
	}
	return positions, err
}
