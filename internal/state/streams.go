package state

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/record"
)

// ErrSuperseded is the outcome of a repeated publication whose first results are not known.
var ErrSuperseded = errors.New("its stream has already had another publication with this number, or a later one")

// ErrRefusedBefore is the outcome of a message that was left out when its publication was first applied.
var ErrRefusedBefore = errors.New("it was refused when it was first sent")

// publication is the Sequence whose messages are being applied.
type publication struct {
	stream     *dedup.Stream
	indexes    []int // in the publication, of the messages that follow
	next       int
	repeated   bool
	superseded bool
}

func (s *State) applySequence(r *record.Sequence, here at) error {
	stream := s.streams.Get(r.Stream)
	p := publication{stream: stream, indexes: s.publication.indexes[:0], repeated: r.Number <= stream.Number}
	for i, admitted := range r.Admitted {
		if admitted {
			p.indexes = append(p.indexes, i)
		}
	}
	if stream.At = here.time; !p.repeated {
		stream.Number, stream.Receipts = r.Number, append(stream.Receipts[:0], make([]dedup.Receipt, len(r.Admitted))...)
	}
	p.superseded = r.Number < stream.Number || len(r.Admitted) != len(stream.Receipts)
	if s.publication = p; p.superseded {
		return ErrSuperseded
	}
	return nil
}

// applyOnce is applyMessage, unless the message is part of a publication that has been applied before.
func (s *State) applyOnce(r *record.Message, size uint32, here at) Outcome {
	p := &s.publication
	if p.next == len(p.indexes) {
		return s.applyMessage(r, size, here)
	}
	i := p.indexes[p.next]
	switch p.next++; {
	case p.superseded:
		return Outcome{Err: ErrSuperseded}
	case !p.repeated:
		outcome := s.applyMessage(r, size, here)
		p.stream.Receipts[i] = outcome.Receipt
		return outcome
	case p.stream.Receipts[i] == dedup.Receipt{}:
		return Outcome{Err: ErrRefusedBefore}
	default:
		return Outcome{Receipt: p.stream.Receipts[i]}
	}
}

// Published returns the receipt of a message of a stream's latest publication, if any try has stored it.
func (s *State) Published(r *record.Sequence, index int) (dedup.Receipt, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.streams.Receipt(r.Stream, r.Number, index)
}
