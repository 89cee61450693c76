package state

import (
	"fmt"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/txn"
)

// at is a record's place in the log, and its batch's time.
type at struct {
	position, time int64
}

// Apply applies the committed entry that follows the last one. An error means that this
// program cannot read the entry, and must stop.
func (s *State) Apply(e commitlog.Entry) (*Effects, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.effects.reset()
	if e.Index != s.index+1 {
		return nil, fmt.Errorf("entry %d cannot be applied after entry %d", e.Index, s.index)
	}

	var (
		header  record.BatchHeader
		records []byte
		err     error
	)
	if e.Kind == commitlog.KindMembership {
		s.membership = e.Data
	} else if len(e.Data) > 0 {
		if header, records, err = record.SplitBatch(e.Data); err != nil {
			return nil, fmt.Errorf("entry %d: %w", e.Index, err)
		}
	}
	if header.NewSegment {
		s.seal()
		s.queues.Skip(header.Gap)
		s.end += header.Gap
	}
	s.index, s.end = e.Index, s.end+e.Size()

	for len(records) > 0 {
		here := at{position: s.end - int64(len(records)), time: header.Time}
		if records, err = s.applyFirst(records, here); err != nil {
			return nil, fmt.Errorf("the record at position %d: %w", here.position, err)
		}
	}
	return &s.effects, nil
}

func (s *State) applyFirst(records []byte, here at) (rest []byte, err error) {
	raw, rest, err := record.Cut(records)
	if err != nil {
		return nil, err
	}
	r, err := s.decode(raw)
	if err != nil {
		return nil, err
	}

	outcome := Outcome{Position: here.position}
	switch r := r.(type) {
	case *record.Message:
		outcome = s.applyMessage(r, uint32(len(raw)), here)
	case *record.Decision:
		outcome = s.applyDecision(r, here)
	case *record.Park:
		s.halves.Park(r.Half)
	case *record.Topic:
		s.topics.Apply(r, s.queues.NewQueue)
	case *record.Offsets:
		s.groups.ApplyOffsets(r)
	case *record.Subscriptions:
		s.groups.ApplySubscriptions(r)
	}
	s.effects.Outcomes = append(s.effects.Outcomes, outcome)
	return rest, nil
}

// decode reuses one value for each of the common types.
func (s *State) decode(raw record.Raw) (r record.Record, err error) {
	switch raw.Type() {
	case record.TypeMessage:
		r = &s.message
	case record.TypeDecision:
		r = &s.decision
	default:
		if r, err = record.New(raw.Type()); err != nil {
			return nil, err
		}
	}
	return r, raw.Decode(r)
}

func (s *State) applyMessage(r *record.Message, size uint32, here at) Outcome {
	queue, exists := s.topics.Get(r.Topic).Queue(r.QueueID)
	if !exists {
		return Outcome{Position: here.position, Err: ErrNoQueue}
	}
	m := held.Message{Body: here.position, Size: size, Tag: r.TagHash, Queue: queue}
	if !r.IsHalf() {
		return Outcome{Position: here.position, QueueID: r.QueueID, Offset: s.enqueue(m, here)}
	}
	id, half := s.halves.Open(m, &r.Half)
	s.effects.Halves = append(s.effects.Halves, HalfChange{ID: id, Half: half})
	return Outcome{Position: id, QueueID: s.topics.NameOf(half.Queue).ID}
}

func (s *State) applyDecision(r *record.Decision, here at) Outcome {
	result, half := s.halves.Decide(r, here.time)
	outcome := Outcome{Position: here.position, Decision: result}
	if result == txn.Committed {
		outcome.Offset = s.enqueue(half.Message, here)
	}
	if settled := result == txn.Committed || result == txn.RolledBack; settled || result == txn.Deferred {
		s.effects.Halves = append(s.effects.Halves, HalfChange{ID: r.Half, Half: half, Settled: settled})
	}
	return outcome
}

// enqueue puts a message in its queue, on the word of the record that is being applied.
func (s *State) enqueue(m held.Message, here at) (offset int64) {
	s.grown = append(s.grown, make([]uint64, max(0, int(m.Queue)+1-len(s.grown)))...)
	if s.grown[m.Queue] != s.index {
		s.grown[m.Queue] = s.index
		s.effects.Grown = append(s.effects.Grown, s.topics.NameOf(m.Queue))
	}
	return s.queues.Add(m.Queue, m.Entry(here.position, here.time))
}
