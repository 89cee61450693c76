package dedup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/codec"
)

// StreamLife is how long a silent stream is remembered, at least. Producers stop repeating themselves well before.
const StreamLife = 15 * time.Minute

// Stream is the last publication of one of a producer's streams. Since a stream has
// only one in flight, that is all it takes to know a repeat, however busy the broker is.
type Stream struct {
	Number   int64
	At       int64
	Receipts []Receipt // the zero Receipt for a message that was refused
}

// Streams holds streams by their ids. The zero Streams is empty. It is not safe for concurrent use.
type Streams struct {
	byID map[[2]uint64]*Stream
}

// Get returns a stream, which is at number 0 if it is new.
func (s *Streams) Get(id [2]uint64) *Stream {
	if s.byID == nil {
		s.byID = map[[2]uint64]*Stream{}
	}
	if s.byID[id] == nil {
		s.byID[id] = new(Stream)
	}
	return s.byID[id]
}

// Receipt returns that of a message of a publication, if that is its stream's last and has stored it.
func (s *Streams) Receipt(id [2]uint64, number int64, index int) (Receipt, bool) {
	if stream := s.byID[id]; stream != nil && stream.Number == number && index < len(stream.Receipts) {
		return stream.Receipts[index], stream.Receipts[index] != Receipt{}
	}
	return Receipt{}, false
}

// Expire forgets the streams that have been silent for StreamLife.
func (s *Streams) Expire(now int64) {
	maps.DeleteFunc(s.byID, func(_ [2]uint64, stream *Stream) bool { return now-stream.At > StreamLife.Milliseconds() })
}

// Code is the streams' layout in a checkpoint.
func (s *Streams) Code(c *codec.Codec) {
	ids := slices.SortedFunc(maps.Keys(s.byID), func(a, b [2]uint64) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	codec.Slice(c, &ids, func(id *[2]uint64, c *codec.Codec) {
		c.Hash128(id)
		stream := s.Get(*id)
		codec.Int(c, &stream.Number)
		codec.Int(c, &stream.At)
		codec.Slice(c, &stream.Receipts, func(r *Receipt, c *codec.Codec) { r.code(c, 0) })
	})
}
