package state

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/record"
)

// ErrSuperseded is the outcome of a repeated publication whose first results are not known.
var ErrSuperseded = errors.New("its stream has already had another publication with this number, or a later one")

// publication is the Sequence whose messages are being applied.
type publication struct {
	stream     *dedup.Stream
	next, size int
	repeated   bool
	superseded bool
}

func (s *State) applySequence(r *record.Sequence, here at) error {
	stream := s.streams.Get(r.Stream)
	p := publication{stream: stream, size: int(r.Messages), repeated: r.Number <= stream.Number}
	if stream.At = here.time; !p.repeated {
		stream.Number, stream.Receipts = r.Number, stream.Receipts[:0]
	}
	p.superseded = p.repeated && (r.Number < stream.Number || p.size != len(stream.Receipts))
	if s.publication = p; p.superseded {
		return ErrSuperseded
	}
	return nil
}

// applyOnce is applyMessage, unless the message is part of a publication that has been applied before.
func (s *State) applyOnce(r *record.Message, size uint32, here at) Outcome {
	p := &s.publication
	if p.next == p.size {
		return s.applyMessage(r, size, here)
	}
	switch p.next++; {
	case p.superseded:
		return Outcome{Err: ErrSuperseded}
	case !p.repeated:
		outcome := s.applyMessage(r, size, here)
		p.stream.Receipts = append(p.stream.Receipts, outcome.Receipt)
		return outcome
	case p.stream.Receipts[p.next-1] == dedup.Receipt{}:
		return Outcome{Err: ErrNoQueue}
	default:
		return Outcome{Receipt: p.stream.Receipts[p.next-1]}
	}
}
