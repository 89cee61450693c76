package state

import (
	"cmp"
	"slices"

	"github.com/escrowmq/escrowmq/internal/deadletter"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/txn"
)

// eachHeld visits every half, timer, dead letter and handoff. The caller holds the lock.
func (s *State) eachHeld(visit func(held.Item)) {
	for id, half := range s.halves.All() {
		visit(held.Item{ID: id, Message: half.Message})
	}
	for t := range s.timers.All() {
		visit(held.Item{ID: t.ID, Message: t.Message})
	}
	for _, shelf := range []*deadletter.Table{&s.deadLetters, &s.handoffs} {
		for _, group := range shelf.Groups() {
			for letter := range shelf.After(group, 0) {
				visit(letter)
			}
		}
	}
}

// HeldBefore returns the held messages whose bodies lie before a position, in lots that
// are each worth one write, and in the order of the log.
func (s *State) HeldBefore(position int64) (lots [][]held.Item) {
	var items []held.Item
	s.mu.RLock()
	s.eachHeld(func(item held.Item) {
		if item.Body < position {
			items = append(items, item)
		}
	})
	s.mu.RUnlock()
	slices.SortFunc(items, func(a, b held.Item) int { return cmp.Compare(a.Body, b.Body) })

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
	if t := s.timers.Find(record.TimerRef{Due: m.Due, ID: r.ID}); t != nil {
		t.Body = body
	}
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
