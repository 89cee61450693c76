package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/test/history"
)

// A second group pops the first topic, and its first queue in order. An operator now and then moves it back.
const (
	popGroup           = "workers"
	maxInvisibleMillis = 3000
)

// poppers is what that group's consumers and its operator remember.
type poppers struct {
	handles  []*handle
	events   []popEvent
	resets   map[int32][]*reset
	received map[history.Place]int64 // by message: the latest count of resets that it may have been delivered under
	ackSent  map[history.Place]bool
}

// handle is a delivery that a consumer was told of.
type handle struct {
	record.PopRef
	place history.Place
	// visibleFrom is when it may be delivered again, at the earliest.
	visibleFrom int64
	hidden      bool
}

// popEvent is a delivery or an acknowledgement that the broker has confirmed.
type popEvent struct {
	*handle
	isAck  bool
	index  uint64 // of its entry
	resets int64
}

type reset struct {
	target, resetsBefore int64
	confirmed            bool
}

func (w *world) popQueue(id int32) (history.Queue, consumequeue.ID) {
	number, _ := w.replica.State().Topic(topics[0]).Queue(id)
	return history.Queue{Topic: topics[0], ID: id}, number
}

// submitForPoppers is submit for a record that may miss. It notes the events that held
// makes of it, unless it cannot tell which side of a reset they fell on.
func (w *world) submitForPoppers(r record.Record, held func(resets int64) []popEvent) {
	s := w.replica.State()
	before := s.Resets(popGroup)
	w.submit(r, func(o state.Outcome) {
		if o.Missed {
			w.stats["missed pops and acks"]++
			return
		}
		for _, e := range held(s.Resets(popGroup)) {
			if e.index, e.resets = s.Applied(), before; s.Resets(popGroup) == before {
				w.events = append(w.events, e)
			}
		}
	})
}

func (w *world) pop() { w.popFrom(w.random.Int32N(queues)) }

// popFrom does not wait for earlier pops to be applied, so many of its records come too late.
func (w *world) popFrom(id int32) {
	queue, number := w.popQueue(id)
	r := &record.Pop{PopRef: record.PopRef{Group: popGroup, Queue: uint32(number), At: w.now.UnixMilli()}, InOrder: id == 0}
	offer, started := w.replica.State().Offer(r.PopRef, r.InOrder, 20)
	oldest, end := w.replica.State().Bounds(number)
	r.Until, r.Starts, r.From, r.Next = r.At+1+w.random.Int64N(maxInvisibleMillis), !started, offer.Next, offer.Next
	for _, d := range offer.Lapsed {
		r.Again = append(r.Again, d.Offset)
	}
	if offer.Fresh && len(r.Again) == 0 {
		for ; r.Next < min(end, max(oldest, r.From)+20); r.Next++ {
			r.Fresh = append(r.Fresh, r.Next)
		}
	}
	w.submitForPoppers(r, func(resets int64) (events []popEvent) {
		w.stats["redeliveries"] += len(r.Again)
		for _, offset := range slices.Concat(r.Fresh, r.Again) {
			h := &handle{PopRef: r.PopRef, place: history.Place{Queue: queue, Offset: offset}, visibleFrom: r.Until}
			w.handles, events, w.received[h.place] = append(w.handles, h), append(events, popEvent{handle: h}), max(resets, w.received[h.place])
		}
		return events
	})
}

// answerPops acknowledges most of what is out, changes the time of some, and loses the rest.
func (w *world) answerPops() {
	handles := w.handles
	w.handles = nil
	for _, h := range handles {
		switch choice := w.random.IntN(12); {
		case choice > 1 || w.calm:
			w.ackSent[h.place] = true
			w.submitForPoppers(&record.Ack{PopRef: h.PopRef, Offsets: []int64{h.place.Offset}},
				func(int64) []popEvent { return []popEvent{{handle: h, isAck: true}} })
		case choice == 1 && !h.hidden:
			until := w.now.UnixMilli() + w.random.Int64N(maxInvisibleMillis)
			w.handles, h.visibleFrom, h.hidden = append(w.handles, h), min(h.visibleFrom, until), true
			w.submitForPoppers(&record.Hide{PopRef: h.PopRef, Offsets: []int64{h.place.Offset}, Until: until}, func(int64) []popEvent {
				h.visibleFrom = until
				return nil
			})
		}
	}
}

func (w *world) resetPoppers() {
	id, s := w.random.Int32N(queues), w.replica.State()
	_, number := w.popQueue(id)
	offset, started := s.Offset(popGroup, number)
	if oldest, _ := s.Bounds(number); started && offset >= oldest && w.random.IntN(6) == 0 {
		r := &reset{target: max(oldest, offset-w.random.Int64N(6)), resetsBefore: s.Resets(popGroup)}
		w.resets[id] = append(w.resets[id], r)
		offsets := record.Offsets{Offsets: []record.Offset{{Group: popGroup, Queue: uint32(number), Offset: r.target}}}
		w.submit(&record.Reset{Offsets: offsets}, func(state.Outcome) {
			r.confirmed = true
			w.stats["resets"]++
		})
	}
}

// drainPoppers lets the group finish, and checks that it has had every message, and again since its last reset.
func (w *world) drainPoppers() {
	for id := range int32(queues) {
		queue, number := w.popQueue(id)
		_, end := w.replica.State().Bounds(number)
		for rounds := 0; ; rounds++ {
			if offset, _ := w.replica.State().Offset(popGroup, number); offset == end {
				break
			} else if rounds > 200 {
				w.t.Fatalf("the group is stuck at offset %d of %v", offset, queue)
			}
			w.now = w.now.Add(maxInvisibleMillis*time.Millisecond + 2*maxSkew)
			w.popFrom(id)
			w.quiesce()
			w.calm = true
			w.answerPops()
			w.quiesce()
		}

		var owed reset
		for _, r := range w.resets[id] {
			if owed.target = max(owed.target, r.target); r.confirmed {
				owed = *r
			}
		}
		for offset := range end {
			resets, received := w.received[history.Place{Queue: queue, Offset: offset}]
			if !received || owed.confirmed && offset >= owed.target && resets <= owed.resetsBefore {
				w.t.Fatalf("offset %d of %v was not delivered, or not since the reset to %d", offset, queue, owed.target)
			}
		}
	}
}

// checkPopEvents goes through what was confirmed in the order of the log.
func (w *world) checkPopEvents() {
	slices.SortStableFunc(w.events, func(a, b popEvent) int { return cmp.Compare(a.index, b.index) })
	last, resets := map[history.Place]popEvent{}, int64(0)
	for _, e := range w.events {
		if e.resets != resets {
			last, resets = map[history.Place]popEvent{}, e.resets
		}
		before, known := last[e.place]
		switch last[e.place] = e; {
		case e.isAck:
		case known && before.isAck:
			w.t.Fatalf("%v was delivered after it had been acknowledged", e.place)
		case known && e.At < before.visibleFrom:
			w.t.Fatalf("%v was delivered again %d ms before its time", e.place, before.visibleFrom-e.At)
		case e.place.Queue.ID == 0:
			for place, other := range last {
				if place.Queue == e.place.Queue && other.At != e.At && place.Offset < e.place.Offset && !w.ackSent[place] {
					w.t.Fatalf("%v was delivered in order while %v was not acknowledged", e.place, place)
				}
			}
		}
	}
}
