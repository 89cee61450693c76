package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/escrowmq/escrowmq/internal/deadletter"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/txn"
)

// storedBefore yields the halves, timers, dead letters and handoffs whose bodies lie before a position.
// The caller holds the lock, but can let go of it before going through what may be millions.
func (s *State) storedBefore(position int64) iter.Seq[held.Item] {
	halves, timers := s.halves.All(), s.timers.StoredBefore(position)
	var letters []held.Item
	for _, shelf := range []*deadletter.Table{&s.deadLetters, &s.handoffs} {
		for _, group := range shelf.Groups() {
			letters = slices.AppendSeq(letters, shelf.After(group, 0))
		}
	}
	return func(yield func(held.Item) bool) {
		for id, half := range halves {
			if half.Body < position && !yield(held.Item{ID: id, Message: half.Message}) {
				return
			}
		}
		for t := range timers {
			if !yield(held.Item{ID: t.ID, Message: t.Message}) {
				return
			}
		}
		for _, letter := range letters {
			if letter.Body < position && !yield(letter) {
				return
			}
		}
	}
}

// HeldBefore returns the held messages whose bodies lie before a position, in lots that
// are each worth one write, and in the order of the log.
func (s *State) HeldBefore(position int64) (lots [][]held.Item) {
	s.mu.RLock()
	stored := s.storedBefore(position)
	s.mu.RUnlock()
	items := slices.SortedFunc(stored, func(a, b held.Item) int { return cmp.Compare(a.Body, b.Body) })

	first, bytes := 0, uint32(0)
	for i, item := range items {
		if bytes += item.Size; bytes > maxCarryBytes || i == len(items)-1 {
			lots, first, bytes = append(lots, items[first:i+1]), i+1, 0
		}
	}
	return lots
}

// applyCarry points a held message at its copy, which lies at body. The copy says which table holds it.
func (s *State) applyCarry(r *record.Carry, body int64, here at) error {
	m := &s.decoder.message
	raw, err := record.Check(r.Message)
	if err == nil {
		err = raw.Decode(m)
	}
	if err != nil {
		return err
	}
	s.retained.open().noteMessage(here.time)
	s.halves.Change(r.ID, func(half *txn.Half) { half.Body = body })
	s.timers.Move(record.TimerRef{Due: m.Due, ID: r.ID}, body)
	if letter := s.shelf(m.Redelivery.Shelf).Find(m.Redelivery.Group, r.ID); letter != nil {
		letter.Body = body
	}
	return nil
}

// IsDraining reports whether the broker group is to be kept out of producers' routes.
func (s *State) IsDraining() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.draining
}

// Holdings counts the held messages, and those that have entered queues.
func (s *State) Holdings() protocol.DrainStatus {
	s.mu.RLock()
	defer s.mu.RUnlock()
	status := protocol.DrainStatus{
		Draining: s.draining, OpenHalves: s.halves.Len(), Timers: s.timers.Len(), DeadLetters: s.deadLetters.Len(), Handoffs: s.handoffs.Len(),
	}
	for t := range s.topics.All() {
		for _, queue := range t.Queues {
			status.Enqueued += s.queues.End(queue)
		}
	}
	for first := range s.timers.All() {
		status.NextDue = first.Due
		break
	}
	return status
}
