package group

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/pop"
	"github.com/escrowmq/escrowmq/internal/record"
)

// A group that pops has the lowest unacknowledged offset as its own. So retention waits
// for it, its lag is known, and it loses nothing if it goes back to pulling.

// popped returns a group's part in a queue, or nil if it has no place there.
func (t *Table) popped(name string, queue consumequeue.ID) *pop.Queue {
	if g := t.groups[name]; g != nil {
		if out := g.pops[queue]; out != nil {
			return out
		}
		if at, started := g.offsets[queue]; started {
			return pop.At(at.offset)
		}
	}
	return nil
}

func (t *Table) keepPopped(ref record.PopRef, q *pop.Queue) {
	g, queue := t.ensure(ref.Group), consumequeue.ID(ref.Queue)
	if g.offsets[queue], g.pops[queue] = (place{offset: q.Floor()}), q; q.Out() == 0 {
		delete(g.pops, queue)
	}
}

// Offer is pop.Queue.Offer, if the group has a place in the queue.
func (t *Table) Offer(ref record.PopRef, inOrder bool, limit int) (offer pop.Offer, started bool) {
	if q := t.popped(ref.Group, consumequeue.ID(ref.Queue)); q != nil {
		return q.Offer(ref.At, inOrder, limit), true
	}
	return pop.Offer{Fresh: true}, false
}

// ApplyPop gives messages out, and reports whether it could.
func (t *Table) ApplyPop(r *record.Pop) bool {
	q := t.popped(r.Group, consumequeue.ID(r.Queue))
	if q == nil && r.Starts {
		q = pop.At(r.From)
		t.ensure(r.Group).move(consumequeue.ID(r.Queue), r.From, ByStart)
	}
	if q == nil || !q.Take(r) {
		return false
	}
	t.keepPopped(r.PopRef, q)
	return true
}

// ApplyAck is pop.Queue.Ack, and also reports whether the queue may now have more to offer.
func (t *Table) ApplyAck(r *record.Ack) (done, unblocked bool) {
	q := t.popped(r.Group, consumequeue.ID(r.Queue))
	if q == nil {
		return false, false
	}
	out, unblocked := q.Out(), q.WaitsForAcks()
	if done = q.Ack(r); q.Out() < out {
		t.keepPopped(r.PopRef, q)
	}
	return done, unblocked
}

// ApplyHide is pop.Queue.Hide.
func (t *Table) ApplyHide(r *record.Hide) bool {
	q := t.popped(r.Group, consumequeue.ID(r.Queue))
	return q != nil && q.Hide(r)
}

// Mode returns whether a group has been told to pop a topic, if it has been told either way.
func (t *Table) Mode(name, topic string) (pops, told bool) {
	if g := t.groups[name]; g != nil {
		pops, told = g.modes[topic]
	}
	return pops, told
}

// ApplyMode tells a group to pop a topic or to pull it.
func (t *Table) ApplyMode(r *record.ConsumeMode) { t.ensure(r.Group).modes[r.Topic] = r.Pop }
