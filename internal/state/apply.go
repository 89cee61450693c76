package state

import (
	"fmt"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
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
		if err := s.seal(); err != nil {
			return nil, fmt.Errorf("entry %d: %w", e.Index, err)
		}
		s.queues.Skip(header.Gap)
		s.end += header.Gap
		s.retained.spans = append(s.retained.spans, span{base: s.end, gap: header.Gap, reach: s.end})
		s.nearFrom.Store(s.retained.nearFrom())
	}
	if header.NewSegment || e.Index == 1 {
		s.keys.Begin(s.end)
	}
	s.latest = max(s.latest, header.Time)
	s.sent.Expire(header.Time)
	s.copied.Expire(header.Time)
	s.index, s.end = e.Index, s.end+e.Size()

	return &s.effects, s.decoder.each(records, s.end, func(r record.Record, raw record.Raw, position int64) error {
		return s.applyRecord(r, raw, at{position: position, time: header.Time})
	})
}

func (s *State) applyRecord(r record.Record, raw record.Raw, here at) (err error) {
	indexRecord(s.keys, r, here.position)
	var outcome Outcome
	switch r := r.(type) {
	case *record.Message:
		outcome = s.applyOnce(r, uint32(len(raw)), here)
	case *record.Sequence:
		outcome.Err = s.applySequence(r, here)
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
		outcome.Err = s.applyTopic(r)
	case *record.DeleteTopic:
		outcome.Err = s.applyDeleteTopic(r)
	case *record.TopicExpiry:
		s.topics.ApplyExpiry(r)
	case *record.Drain:
		s.draining = r.Draining
	case *record.Offsets:
		s.groups.ApplyOffsets(r, &s.topics, s.bounds)
	case *record.Reset:
		s.groups.ApplyReset(r, &s.topics)
	case *record.Pop:
		outcome.Missed = !s.topics.Has(consumequeue.ID(r.Queue)) || !s.groups.ApplyPop(r)
	case *record.Ack:
		done, unblocked := s.groups.ApplyAck(r)
		outcome.Missed, outcome.Unblocked = !done, unblocked
	case *record.Hide:
		outcome.Missed, outcome.Unblocked = !s.groups.ApplyHide(r), true
	case *record.Lease:
		s.leases.Apply(r)
	case *record.ConsumeMode:
		s.groups.ApplyMode(r)
	case *record.DeleteGroup:
		s.groups.ApplyDelete(r)
	case *record.Subscriptions:
		s.groups.ApplySubscriptions(r, here.time, &s.topics, s.bounds)
	case *record.GroupSettings:
		s.groups.ApplySettings(r)
	case *record.Release:
		s.groups.ApplyRelease(r, &s.topics)
	}
	s.effects.Outcomes = append(s.effects.Outcomes, outcome)
	return err
}
