package sim

import (
	"bytes"
	"slices"

	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/test/history"
)

const (
	retryTopic = "%RETRY%" + group
	deadTopic  = "%DLQ%" + group
)

// copyOf makes a copy under an id of its own, so that the history can tell if it is stored twice.
func (w *world) copyOf(m *record.Message, suffix string) (string, *record.Message) {
	id := entryOf(m, history.Place{}).ID + suffix
	c := &record.Message{Redelivery: record.Redelivery{Group: group}, Message: message.Message{
		Topic: retryTopic, Body: slices.Clone(m.Body), Properties: message.Properties("").With(message.PropertyID, id),
	}}
	if !w.copied[id] {
		w.copied[id] = true
		w.history.Send(id, c.Body)
	}
	return id, c
}

// sendBack hands a delivery back, perhaps again, as a retry or, from the retry topic, as a dead letter.
func (w *world) sendBack(d delivery) {
	m, err := w.replica.State().NewReader().Delivered(d.position)
	w.must(err)
	if got := entryOf(m, d.Place); got.ID != d.ID {
		w.t.Fatalf("position %d was %s and is now %s", d.position, d.ID, got.ID)
	}
	id, c := w.copyOf(m, "+")
	c.Dedup = record.Dedup{Key: dedup.Key(group, d.ID), WindowMillis: 1 << 40}
	if d.Place.Queue.Topic == retryTopic {
		c.Topic, c.Redelivery.Shelf = deadTopic, record.DeadLetters
		w.submit(c, func(state.Outcome) { w.deadLetters[id] = c.Body })
		return
	}
	if _, again := w.due[id]; !again {
		w.delay(id, c)
	}
	c.Due = w.due[id]
	w.submit(c, func(state.Outcome) { w.retries = append(w.retries, id) })
}

func (w *world) shelved(visit func(id int64, m *record.Message)) {
	s := w.replica.State()
	for _, item := range s.Shelved(record.DeadLetters, group, 0, 1<<30) {
		m, err := s.NewReader().Held(item.Message)
		w.must(err)
		visit(item.ID, m)
	}
}

func (w *world) replayDeadLetters() {
	w.shelved(func(id int64, m *record.Message) {
		if w.random.IntN(20) == 0 {
			_, c := w.copyOf(m, " replayed")
			c.Redelivery.Replaces = id
			w.submit(c, func(state.Outcome) {})
		}
	})
}

func (w *world) checkRetries(present map[string]bool) {
	for _, id := range w.retries {
		if !present[id] {
			w.t.Fatalf("the retry %s never came", id)
		}
	}
	held := map[string][]byte{}
	w.shelved(func(_ int64, m *record.Message) { held[entryOf(m, history.Place{}).ID] = slices.Clone(m.Body) })
	for id, want := range w.deadLetters {
		if body, isHeld := held[id]; isHeld == present[id+" replayed"] || isHeld && !bytes.Equal(body, want) {
			w.t.Fatalf("the dead letter %s must be held intact or else replayed; held: %v", id, isHeld)
		}
	}
}
