package group

import (
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/pop"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// An offset that has passed a message does not say that its group got it. So a
// group remembers where it was moved, and which filters it has had, for traces.

// maxRemembered bounds the skips of one queue and the filters of one topic. What is dropped becomes a doubt.
const maxRemembered = 8

// Skip says how a group came to be past a message without being given it.
type Skip uint8

// The skips.
const (
	NoSkip    Skip = iota
	ByStart        // it began after it
	ByReset        // it was moved
	MaybeSkip      // it was moved, and may have had it before
)

// moves are what has moved a group in one queue, other than consuming.
type moves struct {
	resumedAt int64 // where the last one put it
	reached   int64 // the furthest that it had been by then
	runs      []skipped
}

type skipped struct {
	from, to int64
	how      Skip
}

// move notes that g is put at an offset of a queue.
func (g *group) move(queue consumequeue.ID, to int64, how Skip) {
	m, at := g.moves[queue], g.offsets[queue].offset
	var runs []skipped
	keep := func(from, to int64, how Skip) {
		if from < to {
			runs = append(runs, skipped{from, to, how})
		}
	}
	for _, run := range m.runs { // It has since been given all from resumedAt up to where it is.
		keep(run.from, min(run.to, m.resumedAt), run.how)
		keep(max(run.from, m.resumedAt, at), run.to, run.how)
	}
	fresh := max(at, m.reached)
	if out := g.pops[queue]; out != nil {
		keep(fresh, out.Next(), MaybeSkip)
		fresh = max(fresh, out.Next())
	}
	keep(fresh, to, how)
	for len(runs) > maxRemembered {
		runs[1].from, runs[1].how, runs = runs[0].from, MaybeSkip, runs[1:]
	}
	if m = (moves{resumedAt: to, reached: max(fresh, to), runs: runs}); m.reached > 0 {
		g.moves[queue] = m
	}
}

func (m *moves) code(c *codec.Codec) {
	codec.Int(c, &m.resumedAt)
	codec.Int(c, &m.reached)
	codec.Slice(c, &m.runs, func(run *skipped, c *codec.Codec) {
		codec.Int(c, &run.from)
		codec.Int(c, &run.to)
		codec.Int(c, &run.how)
	})
}

// filtering is what a group's members wanted of a topic, from a time on. With no subscriptions, that is forgotten.
type filtering struct {
	since         int64
	subscriptions []protocol.Subscription
}

func (f *filtering) code(c *codec.Codec) {
	codec.Int(c, &f.since)
	consumer := protocol.Consumer{Subscriptions: f.subscriptions}
	if record.CodeConsumer(&consumer, c); c.Reading() {
		f.subscriptions = consumer.Subscriptions
	}
}

// noteFilters is told of g's subscriptions whenever they change.
func (g *group) noteFilters(now int64) {
	byTopic := map[string][]protocol.Subscription{}
	for _, s := range g.consumer.Subscriptions {
		byTopic[s.Topic] = append(byTopic[s.Topic], s)
	}
	for topic, wanted := range byTopic {
		all := g.filters[topic]
		if len(all) == 0 || !slices.Equal(all[len(all)-1].subscriptions, wanted) {
			if all = append(all, filtering{since: now, subscriptions: wanted}); len(all) > maxRemembered {
				all[1].subscriptions, all = nil, all[1:]
			}
			g.filters[topic] = all
		}
	}
}

// Standing is what a group has done with one message, beyond what its offset says.
type Standing struct {
	Skip  Skip
	Out   *pop.Delivery // if it has been popped and not acknowledged
	Acked bool
	// Filters has the group's subscriptions to the topic for each time since the message came, the present last.
	// Those that are forgotten are empty.
	Filters [][]protocol.Subscription
}

// Standing returns a group's with the message that entered a queue of a topic at an offset and a time.
func (t *Table) Standing(name, topic string, queue consumequeue.ID, offset, time int64) (s Standing) {
	g := t.groups[name]
	if g == nil {
		return s
	}
	for _, run := range g.moves[queue].runs {
		if run.from <= offset && offset < min(run.to, g.moves[queue].resumedAt) {
			s.Skip = run.how
		}
	}
	if out := g.pops[queue]; out != nil {
		s.Out, s.Acked = out.Find(offset)
	}
	for _, f := range g.filters[topic] {
		if f.since < time {
			s.Filters = nil
		}
		s.Filters = append(s.Filters, f.subscriptions)
	}
	return s
}
