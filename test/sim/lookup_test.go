package sim

import (
	"errors"
	"math"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/test/history"
)

func (w *world) findByID(topic, id string, from, to int64) []state.Queued {
	found, err := w.replica.State().NewReader().FindByKey(message.Key{Topic: topic, IsID: true, Text: id}, from, to, 10)
	w.must(err)
	return found
}

// checkFound looks up a message that is in its queue.
func (w *world) checkFound(d delivery) {
	found := w.findByID(d.Place.Queue.Topic, d.ID, 0, math.MaxInt64)
	if len(found) != 1 || found[0].Offset != d.Place.Offset || found[0].Position != d.position {
		w.t.Fatalf("%s is at %v, but a lookup gives %+v", d.ID, d.Place, found)
	}
	if at := found[0].Time; len(w.findByID(d.Place.Queue.Topic, d.ID, at, at)) != 1 || len(w.findByID(d.Place.Queue.Topic, d.ID, 0, at-1)) != 0 {
		w.t.Fatalf("%s is not found at just the time that it entered its queue", d.ID)
	}
	if found[0].Body < w.replica.State().Segments()[0].Base {
		w.stats["lookups before the base"]++
	}
}

// checkLookups looks up the oldest messages of each queue, whose bodies may be older still, and the last transactions.
func (w *world) checkLookups() {
	for _, topic := range topics {
		for id := range int32(queues) {
			number, _ := w.replica.State().Topic(topic).Queue(id)
			oldest, _ := w.replica.State().Bounds(number)
			for _, d := range w.read(history.Queue{Topic: topic, ID: id}, oldest, 4) {
				w.checkFound(d)
			}
		}
	}
	reader := w.replica.State().NewReader()
	for _, tx := range w.transactions[max(0, len(w.transactions)-8):] {
		byID := append(w.findByID(topics[0], tx.id, 0, math.MaxInt64), w.findByID(topics[1], tx.id, 0, math.MaxInt64)...)
		byReceipt, err := reader.FindByPosition(tx.position)
		if len(byID) > 0 && (w.history.Outcome(tx.id) != history.Committed || err != nil || byReceipt != byID[0]) ||
			len(byID) == 0 && !errors.Is(err, state.ErrNoMessage) {
			w.t.Fatalf("%s ended as %v; by its id there is %+v, and by its receipt %+v, %v", tx.id, w.history.Outcome(tx.id), byID, byReceipt, err)
		}
	}
}
