package state

import (
	"strings"

	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/txn"
)

// A message passes up to three holds on its way to its queue, in this order:
// a transaction, the dedup window, and a timer.

func (s *State) applyMessage(r *record.Message, size uint32, here at) Outcome {
	queue, exists := s.topics.Get(r.Topic).Queue(r.QueueID)
	if !exists {
		return Outcome{Err: ErrNoQueue}
	}
	s.retained.open().noteMessage(here.time)
	item := held.Item{ID: here.position, Message: held.Message{Body: here.position, Size: size, Tag: r.TagHash, Queue: queue}}
	switch {
	case r.Half.Reopens != 0 && !s.halves.Reopen(r.Half.Reopens):
		return Outcome{Missed: true}
	case r.IsHalf():
		return s.openHalf(r, item)
	case r.Redelivery.Group != "":
		return s.applyCopy(r, item, here)
	}
	if receipt, repeated := s.earlierSend(r.Dedup, here); repeated {
		return Outcome{Receipt: receipt}
	}
	s.indexTimer(r, item.ID)
	receipt := s.release(item, r.Due, here)
	s.sent.Add(r.Dedup, receipt, here.time)
	return Outcome{Receipt: receipt}
}

// earlierSend returns the receipt of the message that a new one repeats. A timer that was cancelled stands for nothing.
func (s *State) earlierSend(d record.Dedup, here at) (dedup.Receipt, bool) {
	receipt, found := s.sent.Find(d, here.time)
	return receipt, found && (receipt.Due <= s.latest || s.timers.Has(record.TimerRef{Due: receipt.Due, ID: receipt.Position}))
}

func (s *State) openHalf(r *record.Message, item held.Item) Outcome {
	id, half := s.halves.Open(item.Message, r)
	if id == item.ID {
		s.indexTimer(r, id)
	}
	s.effects.Halves = append(s.effects.Halves, HalfChange{ID: id, Half: half})
	return Outcome{Receipt: dedup.Receipt{Position: id, QueueID: s.topics.NameOf(half.Queue).ID, Due: half.Due}}
}

// applyDecision consults the dedup window only on a commit: a half that may yet be rolled back must not stand for another.
func (s *State) applyDecision(r *record.Decision, here at) Outcome {
	result, half := s.halves.Decide(r)
	if settled := result == txn.Committed || result == txn.RolledBack; settled || result == txn.Deferred {
		s.effects.Halves = append(s.effects.Halves, HalfChange{
			ID: r.Half, Half: half, Settled: settled, Committed: result == txn.Committed, Topic: s.topics.NameOf(half.Queue).Topic,
		})
	}
	if result == txn.Committed {
		for _, ref := range half.Cancels {
			s.applyCancel(&record.Cancel{TimerRef: ref})
		}
	}
	if _, repeated := s.earlierSend(half.Dedup, here); result == txn.Committed && !half.Cancelled && !repeated {
		s.sent.Add(half.Dedup, s.release(held.Item{ID: r.Half, Message: half.Message}, half.Due, here), here.time)
	}
	return Outcome{Decision: result}
}

// applyCopy stores a retry, a dead letter or a handoff.
func (s *State) applyCopy(r *record.Message, item held.Item, here at) Outcome {
	group := r.Redelivery.Group
	if receipt, repeated := s.copied.Find(r.Dedup, here.time); repeated {
		return Outcome{Receipt: receipt}
	}
	if r.Redelivery.Replaces != 0 && !s.unshelve(group, r.Redelivery.Replaces) {
		return Outcome{Missed: true}
	}
	if r.Redelivery.Shelf != record.NoShelf {
		s.shelf(r.Redelivery.Shelf).Add(strings.Clone(group), item)
	}
	if r.Redelivery.Shelf == record.DeadLetters {
		s.effects.Buried = append(s.effects.Buried, strings.Clone(group))
	}
	receipt := dedup.Receipt{Position: item.ID}
	if r.Redelivery.Shelf == record.Handoffs {
		s.effects.Handoffs = true
	} else {
		receipt = s.release(item, r.Due, here)
	}
	s.copied.Add(r.Dedup, receipt, here.time)
	return Outcome{Receipt: receipt}
}

// release puts a message in its queue, or among the timers if it is not yet due.
func (s *State) release(item held.Item, due int64, here at) dedup.Receipt {
	receipt := dedup.Receipt{Position: item.ID, QueueID: s.topics.NameOf(item.Queue).ID, Due: due}
	if due > here.time {
		s.addTimer(item, due)
	} else {
		receipt.Offset = s.enqueue(item.Message, here)
	}
	return receipt
}

// enqueue puts a message in its queue, on the word of the record that is being applied.
func (s *State) enqueue(m held.Message, here at) (offset int64) {
	s.retained.open().noteEntry(m.Queue, m.Body, here.time)
	offset = s.queues.Add(m.Queue, m.Entry(here.position, here.time))
	s.grown = append(s.grown, make([]uint64, max(0, int(m.Queue)+1-len(s.grown)))...)
	if s.grown[m.Queue] != s.index {
		name := s.topics.NameOf(m.Queue)
		s.grown[m.Queue], s.effects.Grown = s.index, append(s.effects.Grown, name)
		if t := s.topics.Get(name.Topic); name.ID >= t.Readable {
			s.refit(t)
		}
	}
	return offset
}
