package commitlog

import (
	"encoding/binary"
	"iter"

	"github.com/escrowmq/escrowmq/internal/codec"
)

// FrameHeaderBytes is what a frame adds to its entry's data.
const FrameHeaderBytes = 52

// mark is a place between two frames, with what is known of the frame before it.
type mark struct {
	position    int64
	index, term uint64
	checksum    uint32
}

// frameHeader precedes an entry's data. On disk its fields are little-endian, in this order.
type frameHeader struct {
	position     int64
	synced       int64 // how far the log was durable when this frame was written
	term, index  uint64
	kind         Kind
	dataBytes    uint32
	dataChecksum uint32
	previous     uint32 // the checksum of the frame before
	checksum     uint32 // of the fields above, seeded with the segment's salt
}

func newFrameHeader(e Entry, at mark, synced int64) frameHeader {
	return frameHeader{
		position: at.position, synced: synced, term: e.Term, index: e.Index, kind: e.Kind,
		dataBytes: uint32(len(e.Data)), dataChecksum: codec.Checksum(0, e.Data), previous: at.checksum,
	}
}

// append appends the header, and sets its checksum.
func (h *frameHeader) append(dst []byte, salt uint32) []byte {
	le, start := binary.LittleEndian, len(dst)
	dst = le.AppendUint64(dst, uint64(h.position))
	dst = le.AppendUint64(dst, uint64(h.synced))
	dst = le.AppendUint64(dst, h.term)
	dst = le.AppendUint64(dst, h.index)
	dst = le.AppendUint32(dst, uint32(h.kind))
	dst = le.AppendUint32(dst, h.dataBytes)
	dst = le.AppendUint32(dst, h.dataChecksum)
	dst = le.AppendUint32(dst, h.previous)
	h.checksum = codec.Checksum(salt, dst[start:])
	return le.AppendUint32(dst, h.checksum)
}

// parseFrameHeader reads the header at the start of b, if it is one that belongs at position.
func parseFrameHeader(b []byte, position int64, salt uint32) (frameHeader, bool) {
	le := binary.LittleEndian
	if int64(le.Uint64(b)) != position {
		return frameHeader{}, false
	}
	_, ok := codec.CutChecksum(b[:FrameHeaderBytes], salt)
	return frameHeader{
		position: position, synced: int64(le.Uint64(b[8:])), term: le.Uint64(b[16:]), index: le.Uint64(b[24:]),
		kind: Kind(le.Uint32(b[32:])), dataBytes: le.Uint32(b[36:]), dataChecksum: le.Uint32(b[40:]),
		previous: le.Uint32(b[44:]), checksum: le.Uint32(b[48:]),
	}, ok
}

// headersIn searches bytes that begin at a position for frame headers.
func headersIn(data []byte, position int64, salt uint32) iter.Seq[frameHeader] {
	return func(yield func(frameHeader) bool) {
		for i := 0; i+FrameHeaderBytes <= len(data); i++ {
			if header, ok := parseFrameHeader(data[i:], position+int64(i), salt); ok && !yield(header) {
				return
			}
		}
	}
}

// start returns the mark before this frame, but for its term.
func (h *frameHeader) start() mark {
	return mark{position: h.position, index: h.index - 1, checksum: h.previous}
}

// end returns the mark after this frame.
func (h *frameHeader) end() mark {
	return mark{
		position: h.position + FrameHeaderBytes + int64(h.dataBytes),
		index:    h.index, term: h.term, checksum: h.checksum,
	}
}
