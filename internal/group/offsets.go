package group

import (
	"maps"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// place is where a group is in a queue.
type place struct {
	offset   int64
	released bool // retention does not wait for the group here
	fenced   bool // it has been reset, and not all its consumers may have followed
}

// Offset returns the next offset that a group will consume from a queue, if it has stored one.
func (t *Table) Offset(name string, queue consumequeue.ID) (int64, bool) {
	if g := t.groups[name]; g != nil {
		at, ok := g.offsets[queue]
		return at.offset, ok
	}
	return 0, false
}

// Holds reports whether storing an offset would change nothing.
func (t *Table) Holds(name string, queue consumequeue.ID, offset int64) bool {
	if g := t.groups[name]; g != nil {
		at, stored := g.offsets[queue]
		return stored && at == place{offset: offset}
	}
	return false
}

// ApplyOffsets stores offsets. What is out stays out, unless an offset is past it.
func (t *Table) ApplyOffsets(r *record.Offsets, topics *topic.Table, bounds func(consumequeue.ID) (oldest, end int64)) {
	for _, o := range r.Offsets {
		queue := consumequeue.ID(o.Queue)
		if !topics.Has(queue) {
			continue
		}
		g := t.ensure(o.Group)
		if _, started := g.offsets[queue]; !started && !protocol.IsGroupTopic(topics.NameOf(queue).Topic) {
			if oldest, _ := bounds(queue); g.consumer.From == protocol.FromTime || g.consumer.From != protocol.FromFirst && oldest > 0 {
				g.move(queue, o.Offset, ByStart)
			}
		}
		if out := g.pops[queue]; out != nil {
			out.SkipTo(o.Offset)
			t.keepPopped(record.PopRef{Group: o.Group, Queue: o.Queue}, out)
		} else {
			g.offsets[queue] = place{offset: o.Offset, released: g.consumer.Model == protocol.Broadcasting, fenced: o.Fenced}
		}
	}
}

// ApplyReset moves a group, and forgets what is out.
func (t *Table) ApplyReset(r *record.Reset, topics *topic.Table) {
	for _, o := range r.Offsets.Offsets {
		if queue := consumequeue.ID(o.Queue); topics.Has(queue) {
			g := t.ensure(o.Group)
			g.move(queue, o.Offset, ByReset)
			g.offsets[queue] = place{offset: o.Offset, fenced: true}
			delete(g.pops, queue)
			g.resets++
		}
	}
}

// Resets returns a number that changes whenever a group may have to consume anew what it has consumed before.
func (t *Table) Resets(name string) int64 {
	if g := t.groups[name]; g != nil {
		return g.resets
	}
	return 0
}

// Fence returns a group's offset in a queue, and whether some of its consumers may have yet to follow it there.
func (t *Table) Fence(name string, queue consumequeue.ID) (offset int64, fenced bool) {
	if g := t.groups[name]; g != nil {
		return g.offsets[queue].offset, g.offsets[queue].fenced
	}
	return 0, false
}

// StartIn puts the groups that read a topic at the beginning of some queues that it has just been given.
// Asked later where to begin, a consumer might say "from last". One that has outlasted an earlier topic of the name would not even ask.
func (t *Table) StartIn(name string, added []consumequeue.ID, topics *topic.Table) {
	if len(added) == 0 {
		return
	}
	for _, g := range t.groups {
		held, outlasted := g.outlasted[name]
		reads := outlasted
		if delete(g.outlasted, name); !outlasted && !protocol.IsGroupTopic(name) { // Those are always read from their beginning.
			held, reads = g.topics(topics)[name]
		}
		if reads && g.consumer.Model != protocol.Broadcasting {
			for _, queue := range added {
				g.offsets[queue] = place{released: !held, fenced: outlasted}
			}
		}
	}
}

// Forget drops all that the groups have in a topic that is being deleted.
func (t *Table) Forget(deleted *topic.Topic) {
	for _, g := range t.groups {
		delete(g.filters, deleted.Name)
		for _, queue := range deleted.Queues {
			if at, reads := g.offsets[queue]; reads && !g.deleted {
				g.outlasted[deleted.Name] = g.outlasted[deleted.Name] || !at.released
			}
			delete(g.offsets, queue)
			delete(g.moves, queue)
			delete(g.pops, queue)
		}
	}
	if name, isRetries := strings.CutPrefix(deleted.Name, protocol.RetryPrefix); isRetries && t.groups[name] != nil {
		t.groups[name].resets++ // Its pending retries go too.
	}
}

// Topics returns the topics that a group has offsets in or subscribes to, sorted. They need not exist.
func (t *Table) Topics(name string, topics *topic.Table) []string {
	g := t.groups[name]
	if g == nil {
		return nil
	}
	read := g.topics(topics)
	for _, subscription := range g.consumer.Subscriptions {
		read[subscription.Topic] = true
	}
	return slices.Sorted(maps.Keys(read))
}
