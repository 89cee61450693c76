package state

import (
	"fmt"

	"github.com/escrowmq/escrowmq/commitlog"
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
		s.retained.spans = append(s.retained.spans, span{base: s.end, gap: header.Gap, reach: s.end})
		s.nearFrom.Store(s.retained.nearFrom())
	}
	s.latest = max(s.latest, header.Time)
	s.sent.Expire(header.Time)
	s.copied.Expire(header.Time)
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

	var outcome Outcome
	switch r := r.(type) {
	case *record.Message:
		outcome = s.applyMessage(r, uint32(len(raw)), here)
	case *record.Decision:
		outcome = s.applyDecision(r, here)
	case *record.Park:
		s.halves.Change(r.Half, func(half *txn.Half) { half.Parked = true })
	case *record.Fire:
		s.applyFire(r, here)
	case *record.Cancel:
		outcome = s.applyCancel(r)
	case *record.Unshelve:
		outcome.Missed = !s.unshelve(r.Group, r.ID)
	case *record.Carry:
		err = s.applyCarry(r, here.position+int64(len(raw)-len(r.Message)), here)
	case *record.Trim:
		s.applyTrim(r)
	case *record.Topic:
		s.topics.Apply(r, s.queues.NewQueue)
	case *record.TopicExpiry:
		s.topics.ApplyExpiry(r)
	case *record.Drain:
		s.draining = r.Draining
	case *record.Offsets:
		s.groups.ApplyOffsets(r)
	case *record.Subscriptions:
		s.groups.ApplySubscriptions(r, &s.topics, s.bounds)
	case *record.GroupSettings:
		s.groups.ApplySettings(r)
	case *record.Release:
		s.groups.ApplyRelease(r, &s.topics)
	}
	s.effects.Outcomes = append(s.effects.Outcomes, outcome)
	return rest, err
}

// decode reuses one value for each of the common types.
func (s *State) decode(raw record.Raw) (r record.Record, err error) {
	switch raw.Type() {
	case record.TypeMessage:
		r = &s.message
	case record.TypeDecision:
		r = &s.decision
	case record.TypeFire:
		r = &s.fire
	default:
		if r, err = record.New(raw.Type()); err != nil {
			return nil, err
		}
	}
	return r, raw.Decode(r)
}
