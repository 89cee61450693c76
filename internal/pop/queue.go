// Package pop has the rules of consuming message by message: which of a queue's messages are out with
// a group's consumers, until when each is invisible to the others, and how often it has been tried.
//
// The master looks at an Offer and logs a record.Pop. Only applying that settles whether the offer still
// stood, so no race or change of master gives a message to two consumers at once.
// A message that fails stays in its queue, and so keeps its offset and is never copied.
package pop

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/ordered"
	"github.com/escrowmq/escrowmq/internal/record"
)

// MaxOut is the number of a queue's unacknowledged messages at which no further ones are given out.
const MaxOut = 1 << 16

// Delivery is a message that has been given out and not acknowledged.
type Delivery struct {
	Offset int64
	// FirstAt and At are when it was first and last given out. A handle names a delivery by that time.
	FirstAt, At int64
	Until       int64 // when it is visible again
	failures    int32 // before this delivery
	excused     bool  // this delivery is not to count as an attempt
	Final       bool  // its consumer has asked for no further one
	lastError   *string
}

// LastError returns what a consumer last said of why the message failed, or "".
func (d Delivery) LastError() string {
	if d.lastError == nil {
		return ""
	}
	return *d.lastError
}

// Compare orders deliveries by offset.
func (d Delivery) Compare(other Delivery) int { return cmp.Compare(d.Offset, other.Offset) }

// Failures returns how many attempts have failed, once this one has lapsed.
func (d Delivery) Failures() int32 {
	if d.excused {
		return d.failures
	}
	return d.failures + 1
}

type lapse struct{ until, offset int64 }

func (l lapse) Compare(other lapse) int {
	return cmp.Or(cmp.Compare(l.until, other.until), cmp.Compare(l.offset, other.offset))
}

// Queue is one group's part in one queue. It is not safe for concurrent use.
type Queue struct {
	next    int64 // the first offset that has never been given out or passed over
	inOrder bool
	out     ordered.List[Delivery]
	lapses  ordered.List[lapse] // one for each of out
}

// At returns a Queue with nothing out, that goes on from an offset.
func At(next int64) *Queue { return &Queue{next: next} }

// Out returns how many messages are unacknowledged.
func (q *Queue) Out() int { return q.out.Len() }

// WaitsForAcks reports whether what is out keeps other messages back.
func (q *Queue) WaitsForAcks() bool { return q.inOrder || q.Out() >= MaxOut }

// Floor returns the lowest offset that is not done with.
func (q *Queue) Floor() int64 {
	for d := range q.out.All() {
		return d.Offset
	}
	return q.next
}

// Next returns the first offset that has never been given out or passed over.
func (q *Queue) Next() int64 { return q.next }

// Find returns a copy of the delivery at an offset, if that is out, and otherwise whether it is done with.
func (q *Queue) Find(offset int64) (out *Delivery, done bool) {
	if d := q.out.Find(Delivery{Offset: offset}); d != nil {
		return new(*d), false
	}
	return nil, offset < q.next
}

// Offer is what a consumer may take.
type Offer struct {
	Lapsed   []Delivery // that are visible again; they come first
	Fresh    bool       // whether those from Next on may be taken
	Next     int64
	LapsesAt int64 // when there will be more to offer, or 0
}

// Offer returns what may be taken now, with up to limit lapsed deliveries. In order, nothing is offered while anything
// is invisible, and what has lapsed comes singly: one message that always fails must not use up its neighbours' retries.
func (q *Queue) Offer(now int64, inOrder bool, limit int) Offer {
	o := Offer{Next: q.next, Fresh: q.Out() == 0 || !inOrder && q.Out() < MaxOut}
	if inOrder {
		for l := range q.lapses.From(lapse{until: now + 1}) {
			o.LapsesAt = l.until
		}
		if o.LapsesAt == 0 && q.Out() > 0 {
			o.Lapsed = []Delivery{*q.out.Find(Delivery{Offset: q.Floor()})}
		}
		return o
	}
	for l := range q.lapses.From(lapse{}) {
		if l.until > now || len(o.Lapsed) == limit {
			o.LapsesAt = l.until
			break
		}
		o.Lapsed = append(o.Lapsed, *q.out.Find(Delivery{Offset: l.offset}))
	}
	return o
}

// Take applies a Pop, unless the offer that it was made from no longer stands.
func (q *Queue) Take(r *record.Pop) (stood bool) {
	offer := q.Offer(r.At, r.InOrder, 0)
	if r.From != q.next || r.InOrder && (offer.LapsesAt != 0 || r.Next > r.From && !offer.Fresh) {
		return false
	}
	for _, offset := range r.Again {
		if d := q.out.Find(Delivery{Offset: offset}); d == nil || d.Until > r.At {
			return false
		}
	}
	q.next, q.inOrder = r.Next, r.InOrder
	for _, offset := range r.Done {
		q.remove(offset)
	}
	for _, offset := range r.Again {
		last := q.remove(offset)
		q.add(Delivery{Offset: offset, FirstAt: last.FirstAt, At: r.At, Until: r.Until, failures: last.Failures(), lastError: last.lastError})
	}
	for _, offset := range r.Fresh {
		q.add(Delivery{Offset: offset, FirstAt: r.At, At: r.At, Until: r.Until})
	}
	return true
}

// Ack applies an Ack, and reports whether all its messages are now done with. A consumer that was too
// slow has still consumed its message. But in order, its word must not start the next under another's hands.
func (q *Queue) Ack(r *record.Ack) (done bool) {
	done = true
	for _, offset := range r.Offsets {
		switch d := q.out.Find(Delivery{Offset: offset}); {
		case d == nil:
			done = done && 0 <= offset && offset < q.next
		case r.At == d.At || !q.inOrder && d.FirstAt <= r.At && r.At < d.At:
			q.remove(offset)
		default:
			done = false
		}
	}
	return done
}

// Hide applies a Hide to those of its messages whose latest delivery it names, and reports whether that was all.
func (q *Queue) Hide(r *record.Hide) (found bool) {
	found = true
	for _, offset := range r.Offsets {
		if d := q.out.Find(Delivery{Offset: offset}); d == nil || d.At != r.At {
			found = false
			continue
		}
		d := q.remove(offset)
		d.Until = max(r.Until, d.At+1) // So that the next delivery has another time.
		if d.excused, d.Final = r.Excused, r.Final; r.Error != "" {
			d.lastError = new(r.Error)
		}
		q.add(d)
	}
	return found
}

// SkipTo gives up on all before an offset.
func (q *Queue) SkipTo(offset int64) {
	for q.next = max(q.next, offset); q.Floor() < offset; {
		q.remove(q.Floor())
	}
}

func (q *Queue) add(d Delivery) {
	q.out.Insert(d)
	q.lapses.Insert(lapse{d.Until, d.Offset})
}

func (q *Queue) remove(offset int64) Delivery {
	d, _ := q.out.Remove(Delivery{Offset: offset})
	q.lapses.Remove(lapse{d.Until, offset})
	return d
}

// Code is the queue's layout in a checkpoint.
func (q *Queue) Code(c *codec.Codec) {
	codec.Int(c, &q.next)
	c.Bool(&q.inOrder)
	q.out.Code(c, func(d, before *Delivery) {
		c.Delta(&d.Offset, before.Offset)
		c.Delta(&d.FirstAt, before.FirstAt)
		c.Delta(&d.At, d.FirstAt)
		c.Delta(&d.Until, d.At)
		codec.Int(c, &d.failures)
		c.Bool(&d.excused)
		c.Bool(&d.Final)
		lastError := d.LastError()
		if c.String(&lastError); c.Reading() {
			d.lastError = &lastError
			q.lapses.Insert(lapse{d.Until, d.Offset})
		}
	})
}
