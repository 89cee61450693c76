package state

import (
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/timer"
	"github.com/escrowmq/escrowmq/internal/topic"
	"github.com/escrowmq/escrowmq/txn"
)

// How much AppendFires takes on at once, so that sends do not wait long behind it.
const (
	maxFires      = 4096
	maxCarryBytes = 1 << 20
)

// indexTimer makes a delayed message findable by its keys, even while it is still a half.
func (s *State) indexTimer(r *record.Message, id int64) {
	if r.Due == 0 {
		return
	}
	for key := range r.Keys() {
		s.timers.Keys.Add(key, record.TimerRef{Due: r.Due, ID: id})
	}
}

func (s *State) addTimer(item held.Item, due int64) {
	s.timers.Add(timer.Timer{TimerRef: record.TimerRef{Due: due, ID: item.ID}, Message: item.Message})
	if s.effects.FirstDue == 0 || due < s.effects.FirstDue {
		s.effects.FirstDue = due
	}
}

func (s *State) applyFire(r *record.Fire, here at) {
	if here.time < r.Due { // The master's clock went back after it had looked.
		return
	}
	if fired, pending := s.timers.Remove(r.TimerRef); pending {
		s.enqueue(fired.Message, here)
		s.effects.Fired = append(s.effects.Fired, here.time-r.Due)
	}
}

func (s *State) applyCancel(r *record.Cancel) Outcome {
	_, found := s.timers.Remove(r.TimerRef)
	s.halves.Change(r.ID, func(half *txn.Half) {
		if half.Due == r.Due && r.Due != 0 {
			half.Cancelled, found = true, true
		}
	})
	return Outcome{Missed: !found, NotYetDue: r.Due > s.latest}
}

// Timer returns a delayed message that has not entered its queue: a timer, or a half that will become one.
func (s *State) Timer(ref record.TimerRef) (held.Message, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.timer(ref)
}

func (s *State) isPending(ref record.TimerRef) bool {
	_, pending := s.timer(ref)
	return pending
}

func (s *State) timer(ref record.TimerRef) (held.Message, bool) {
	if t, pending := s.timers.Find(ref); pending {
		return t.Message, true
	}
	half, open := s.halves.Get(ref.ID)
	return half.Message, open && half.Due == ref.Due && ref.Due != 0
}

// TimersWith returns the delayed messages that have a key and have not entered their queues.
func (r *Reader) TimersWith(key message.Key) (refs []record.TimerRef, err error) {
	r.state.mu.RLock()
	candidates := r.state.timers.Keys.Find(key)
	r.state.mu.RUnlock()
	for _, ref := range candidates {
		stored, pending := r.state.Timer(ref)
		if !pending {
			continue
		}
		m, err := r.Held(stored)
		if err != nil {
			return nil, err
		}
		if m.Has(key) {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

// TimersFrom returns up to limit timers of a topic or, if that is nil, of any, in the order that they fire in.
// It looks only so far, since Apply waits meanwhile. next is where to go on from, or zero at the end.
func (s *State) TimersFrom(from record.TimerRef, of *topic.Topic, limit int) (refs []record.TimerRef, next record.TimerRef) {
	const maxLookedAt = 1 << 18
	s.mu.RLock()
	defer s.mu.RUnlock()
	lookedAt := 0
	for t := range s.timers.From(from) {
		if lookedAt++; len(refs) == limit || lookedAt > maxLookedAt {
			return refs, t.TimerRef
		}
		if of == nil || s.topics.NameOf(t.Queue).Topic == of.Name {
			refs = append(refs, t.TimerRef)
		}
	}
	return refs, next
}

// IsFar reports whether a message should be carried forward before it is released from a position.
func (s *State) IsFar(position int64) bool { return position < s.nearFrom.Load() }

// AppendFires appends the records that fire the first of the timers that are due by now, and
// with carry, those that bring far ones forward. next is when the timer after them is due, or 0.
// An error is about a message that could not be carried; it is fired all the same.
func (r *Reader) AppendFires(dst []byte, now int64, carry bool) (_ []byte, next int64, err error) {
	var (
		fires    []record.Fire
		far      []held.Item
		farBytes uint32
	)
	r.state.mu.RLock()
	for t := range r.state.timers.All() {
		if t.Due > now || len(fires) == maxFires || farBytes > maxCarryBytes {
			next = t.Due
			break
		}
		fires = append(fires, record.Fire{TimerRef: t.TimerRef, Queue: uint32(t.Queue)})
		if carry && r.state.IsFar(t.Body) {
			far, farBytes = append(far, held.Item{ID: t.ID, Message: t.Message}), farBytes+t.Size
		}
	}
	r.state.mu.RUnlock()

	dst, err = r.AppendCarries(dst, far...)
	for i := range fires {
		dst = record.Append(dst, &fires[i])
	}
	return dst, next, err
}
