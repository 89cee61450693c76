package record

import (
	"encoding/binary"

	"github.com/escrowmq/escrowmq/internal/codec"
)

// BatchHeaderBytes is the size of a BatchHeader.
const BatchHeaderBytes = 17

// BatchHeader precedes the records of one Raft entry. The master fills it in, so that every
// replica sees the same time and cuts its segments at the same places.
type BatchHeader struct {
	Time int64 // epoch milliseconds
	// Gap is how many positions, and how many offsets of every queue, go unused before
	// this batch because they may have been given out for writes that were then lost.
	// It needs NewSegment.
	Gap        int64
	NewSegment bool
}

// Put writes h, little-endian, at the start of batch.
func (h BatchHeader) Put(batch []byte) {
	binary.LittleEndian.PutUint64(batch, uint64(h.Time))
	binary.LittleEndian.PutUint64(batch[8:], uint64(h.Gap))
	batch[16] = 0
	if h.NewSegment {
		batch[16] = 1
	}
}

// SplitBatch returns a batch's header and its records.
func SplitBatch(batch []byte) (BatchHeader, []byte, error) {
	if len(batch) < BatchHeaderBytes {
		return BatchHeader{}, nil, codec.ErrMalformed
	}
	return BatchHeader{
		Time:       int64(binary.LittleEndian.Uint64(batch)),
		Gap:        int64(binary.LittleEndian.Uint64(batch[8:])),
		NewSegment: batch[16] != 0,
	}, batch[BatchHeaderBytes:], nil
}
