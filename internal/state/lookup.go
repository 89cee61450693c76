package state

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Queued is a message's place in its queue.
type Queued struct {
	consumequeue.Entry
	Offset int64
}

// Stored is where a message lies.
type Stored struct {
	ID   int64 // the position at which it was first stored
	Body int64 // where it lies in this record
	Size uint32
}

// FindByKey returns up to limit messages with a key that entered their queues from one time
// to another, both included. They come in the order in which they were stored, the newest first.
func (r *Reader) FindByKey(key message.Key, from, to int64, limit int) (found []Queued, err error) {
	var queues queueSet
	if t := r.state.Topic(key.Topic); t != nil {
		for _, queue := range t.Queues {
			queues.add(queue)
		}
	}
	query := keyQuery(key)
	for _, segment := range r.state.segmentsOf(func(s *span) bool { return s.queues.meets(&queues) && s.firstEntry <= to && s.newest >= from }) {
		positions, err := r.state.positionsIn(segment, query)
		if err != nil {
			return nil, err
		}
		for _, position := range slices.Backward(positions) {
			q, err := r.queuedWith(key, position)
			if IsAbsence(err) || err == nil && (q.Time < from || q.Time > to) {
				continue
			} else if err != nil {
				return nil, err
			}
			if found = append(found, q); len(found) == limit {
				return found, nil
			}
		}
	}
	return found, nil
}

// IsAbsence reports whether an error only says that a message is not there.
func IsAbsence(err error) bool {
	return errors.Is(err, ErrNoMessage) || errors.Is(err, commitlog.ErrExpired)
}

// segmentsOf returns the segments of the chosen spans, and those that their entries point back to, the newest first.
func (s *State) segmentsOf(chosen func(*span) bool) (found []commitlog.Segment) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	spans, reach := s.retained.spans, int64(math.MaxInt64)
	for _, segment := range slices.Backward(s.config.CommitLog.Segments()) {
		for ; len(spans) > 0 && spans[len(spans)-1].base >= segment.Base; spans = spans[:len(spans)-1] {
			if span := &spans[len(spans)-1]; chosen(span) {
				reach = min(reach, span.reach)
			}
		}
		if reach < cmp.Or(segment.End, math.MaxInt64) {
			found = append(found, segment)
		}
	}
	return found
}

// segmentsOver returns the segments that have any of the positions from first to last.
func (s *State) segmentsOver(first, last int64) []commitlog.Segment {
	return slices.DeleteFunc(slices.Clone(s.config.CommitLog.Segments()), func(g commitlog.Segment) bool {
		return g.Base > last || g.End != 0 && g.End <= first
	})
}

// messageAt returns the message in an indexed record, or ErrNoMessage if that has none.
func (r *Reader) messageAt(position int64) (*record.Message, Stored, error) {
	raw, err := r.indexed(position)
	if err != nil {
		return nil, Stored{}, err
	}
	at := Stored{ID: position, Body: position}
	if carry := new(record.Carry); raw.Type() == record.TypeCarry && raw.Decode(carry) == nil {
		at.ID, at.Body, raw = carry.ID, position+int64(len(raw)-len(carry.Message)), carry.Message
	}
	if at.Size = uint32(len(raw)); raw.Type() != record.TypeMessage || raw.Decode(&r.message) != nil {
		return nil, at, ErrNoMessage
	}
	return &r.message, at, nil
}

// queuedWith returns the place of the message in an indexed record, if it has the key and a queue points to it.
func (r *Reader) queuedWith(key message.Key, position int64) (Queued, error) {
	m, at, err := r.messageAt(position)
	if err != nil || !m.Has(key) {
		return Queued{}, cmp.Or(err, ErrNoMessage)
	}
	return r.state.PlaceOf(m, at)
}

// PlaceOf returns a message's place in its queue, if that points to this copy of it, or else ErrNoMessage.
func (s *State) PlaceOf(m *record.Message, at Stored) (Queued, error) {
	queue, exists := s.Topic(m.Topic).Queue(m.QueueID)
	if !exists {
		return Queued{}, ErrNoMessage
	}
	if at.ID == at.Body && !m.IsHalf() {
		if q, err := s.queuedBy(queue, at.ID); !IsAbsence(err) || m.Due == 0 {
			return q, err
		}
	}
	for _, segment := range s.segmentsOf(func(s *span) bool { return s.reach <= at.Body }) {
		if segment.End != 0 && segment.End <= at.Body {
			continue
		}
		positions, err := s.positionsIn(segment, idQuery(at.ID))
		if err != nil {
			return Queued{}, err
		}
		for _, position := range positions {
			if q, err := s.queuedBy(queue, position); err == nil && q.Body == at.Body || err != nil && !IsAbsence(err) {
				return q, err
			}
		}
	}
	return Queued{}, ErrNoMessage
}

// queuedBy returns the place of the message that the record at a position put in a queue, or ErrNoMessage.
func (s *State) queuedBy(queue consumequeue.ID, position int64) (Queued, error) {
	offset, e, found, err := s.queues.At(queue, position)
	if err != nil {
		return Queued{}, s.mend(err)
	}
	if oldest, _ := s.Bounds(queue); !found || offset < oldest {
		return Queued{}, ErrNoMessage
	}
	return Queued{Entry: e, Offset: offset}, nil
}

// indexed returns the record at a position that the key index vouches for, so that anything else there is damage.
func (r *Reader) indexed(position int64) (record.Raw, error) {
	raw, err := r.claim(position)
	if errors.Is(err, ErrNoMessage) {
		return nil, r.state.config.CommitLog.Damaged(position, record.ErrDamaged)
	}
	return raw, err
}

// FindByPosition returns the message that a consumer or a sender knows by a position, or ErrNoMessage.
// For an open half or a pending timer, the place has no offset: that is -1.
func (r *Reader) FindByPosition(position int64) (Queued, error) {
	if q, err := r.delivered(position); !IsAbsence(err) {
		return q, err
	}
	// A held message only ever moves on, from half to timer to queue, so it is looked for in that order.
	s := r.state
	if half, open := s.Half(position); open {
		return Queued{Entry: half.Entry(position, 0), Offset: -1}, nil
	}
	if m, err := r.Claimed(position); err == nil {
		if timer, pending := s.Timer(record.TimerRef{Due: m.Due, ID: position}); pending {
			return Queued{Entry: timer.Entry(position, 0), Offset: -1}, nil
		}
	}
	mentions, err := r.Mentions(position)
	if err != nil {
		return Queued{}, err
	}
	for _, mention := range mentions {
		switch about := mention.Record.(type) {
		case *record.Decision, *record.Fire:
			if q, err := r.delivered(mention.Position); !IsAbsence(err) {
				return q, err
			}
		case *record.Carry:
			if about.Message.Decode(&r.message) == nil {
				if timer, pending := s.Timer(record.TimerRef{Due: r.message.Due, ID: position}); pending {
					return Queued{Entry: timer.Entry(position, 0), Offset: -1}, nil
				}
			}
		}
	}
	return Queued{}, ErrNoMessage
}
