package sim

import (
	"errors"
	"time"

	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/test/history"
)

// publisher is the SDK's producer. It repeats a publication until that is answered.
type publisher struct {
	number   int64
	began    time.Time
	messages []*record.Message // none between publications
}

// publish makes one try, of which the broker refuses some messages, and not the same ones each time.
func (w *world) publish() {
	p := &w.publisher
	if p.messages == nil || w.now.Sub(p.began).Abs() > 5*time.Minute {
		*p = publisher{number: p.number + 1, began: w.now}
		for range 1 + w.random.IntN(3) {
			id, m := w.newMessage()
			w.history.Send(id, m.Body)
			p.messages = append(p.messages, m)
		}
	} else {
		w.stats["repeated publications"]++
	}
	sequence := &record.Sequence{Stream: [2]uint64{1, 2}, Number: p.number}
	var records []byte
	for i, m := range p.messages {
		if sequence.Admitted = append(sequence.Admitted, w.random.IntN(5) > 0); sequence.Admitted[i] {
			records = record.Append(records, m)
		}
	}
	s, isHeard := w.replica.State(), w.random.IntN(3) > 0
	w.replica.Submit(append(record.Append(nil, sequence), records...), replica.Prompt, func(outcomes []state.Outcome, err error) {
		if err != nil || !isHeard || p.number != sequence.Number {
			return
		}
		w.must(outcomes[0].Err)
		for i, m := range p.messages {
			receipt, stored := s.Published(sequence, i)
			if sequence.Admitted[i] {
				outcomes = outcomes[1:]
				receipt, stored = outcomes[0].Receipt, !errors.Is(outcomes[0].Err, state.ErrRefusedBefore)
			}
			if entry := entryOf(m, history.Place{Queue: history.Queue{Topic: m.Topic, ID: receipt.QueueID}, Offset: receipt.Offset}); stored {
				w.history.Acknowledge(entry.ID, entry.Place)
				w.observed = append(w.observed, entry)
			} else {
				w.history.Refuse(entry.ID)
			}
		}
		p.messages = nil
	})
}
