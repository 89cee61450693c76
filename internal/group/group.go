// Package group keeps what lasts of consumer groups: their offsets, subscriptions, settings and leases,
// and what they have popped. Who their members are at the moment is package session's business.
package group

import (
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/pop"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

type group struct {
	consumer  protocol.Consumer
	settings  protocol.GroupSettings
	modes     map[string]bool // by topic: whether to pop
	outlasted map[string]bool // the deleted topics that it had offsets in, and whether retention waited for it there
	offsets   map[consumequeue.ID]place
	pops      map[consumequeue.ID]*pop.Queue // those with messages out
	moves     map[consumequeue.ID]moves
	filters   map[string][]filtering // by topic, oldest first
	discarded int64
	resets    int64
	deleted   bool // only resets and perhaps its offsets are left, in case it returns
}

// Table holds groups. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	groups map[string]*group
}

func newGroup(name string) *group {
	return &group{
		consumer: protocol.Consumer{Group: name}, settings: protocol.GroupSettings{Group: name},
		modes: map[string]bool{}, outlasted: map[string]bool{},
		offsets: map[consumequeue.ID]place{}, pops: map[consumequeue.ID]*pop.Queue{},
		moves: map[consumequeue.ID]moves{}, filters: map[string][]filtering{},
	}
}

func (t *Table) ensure(name string) *group {
	g := t.groups[name]
	if g == nil {
		if g = newGroup(strings.Clone(name)); t.groups == nil {
			t.groups = map[string]*group{}
		}
		t.groups[g.consumer.Group] = g
	}
	g.deleted = false
	return g
}

// Names returns the groups, sorted.
func (t *Table) Names() (names []string) {
	for name, g := range t.groups {
		if !g.deleted {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ApplyDelete deletes a group.
func (t *Table) ApplyDelete(r *record.DeleteGroup) {
	old := t.groups[r.Group]
	if delete(t.groups, r.Group); old == nil {
		return
	}
	g := t.ensure(r.Group)
	for queue, at := range old.offsets {
		if r.KeepOffsets {
			g.offsets[queue] = place{offset: at.offset, released: true}
		}
	}
	g.resets, g.deleted = old.resets+1, true
}

// Consumer returns a group's subscriptions, which must not be changed. An unknown group has none.
func (t *Table) Consumer(name string) protocol.Consumer {
	if g := t.groups[name]; g != nil {
		return g.consumer
	}
	return protocol.Consumer{Group: name}
}

// Consumers returns every group's subscriptions, in no order.
func (t *Table) Consumers() (all []protocol.Consumer) {
	for _, g := range t.groups {
		all = append(all, g.consumer)
	}
	return all
}

// ApplySubscriptions replaces a group's subscriptions.
//
// A running group that adds a topic "from last" starts there as of now. Left to its members, it would
// start a queue only when one who subscribes comes to own it, and pass over all that was sent until then.
func (t *Table) ApplySubscriptions(r *record.Subscriptions, now int64, topics *topic.Table, bounds func(consumequeue.ID) (oldest, end int64)) {
	g := t.ensure(r.Group)
	g.consumer = r.Consumer
	g.noteFilters(now)
	if len(g.offsets) == 0 || r.From != protocol.FromLast || r.Model != protocol.Clustering || r.Consumer.Type != protocol.ConsumePush {
		return
	}
	for _, subscription := range r.Subscriptions {
		if subscribed := topics.Get(subscription.Topic); subscribed != nil && !protocol.IsGroupTopic(subscribed.Name) {
			for _, queue := range subscribed.Queues {
				if _, started := g.offsets[queue]; !started {
					if oldest, end := bounds(queue); oldest > 0 {
						g.move(queue, end, ByStart)
						g.offsets[queue] = place{offset: end}
					}
				}
			}
		}
	}
}

// Settings returns a group's settings, which must not be changed, and whether the group is known.
func (t *Table) Settings(name string) (protocol.GroupSettings, bool) {
	if g := t.groups[name]; g != nil {
		return g.settings, !g.deleted
	}
	return protocol.GroupSettings{Group: name}, false
}

// ApplySettings replaces a group's settings.
func (t *Table) ApplySettings(r *record.GroupSettings) { t.ensure(r.Group).settings = r.GroupSettings }

// Code is the table's layout in a checkpoint, where it follows the topics.
func (t *Table) Code(c *codec.Codec, topics *topic.Table) {
	codeQueue := func(queue *consumequeue.ID) {
		codec.Int(c, queue)
		c.Require(topics.Has(*queue))
	}
	byTopic := func(topic *string, flag *bool) {
		c.String(topic)
		c.Bool(flag)
	}
	codec.Map(c, &t.groups, func(name *string, g **group) {
		if c.Reading() {
			*g = new(group)
		}
		record.CodeConsumer(&(*g).consumer, c)
		*name = (*g).consumer.Group
		record.CodeGroupSettings(&(*g).settings, c)
		codec.Int(c, &(*g).discarded)
		codec.Int(c, &(*g).resets)
		c.Bool(&(*g).deleted)
		codec.Map(c, &(*g).offsets, func(queue *consumequeue.ID, at *place) {
			codeQueue(queue)
			codec.Int(c, &at.offset)
			c.Bool(&at.released)
			c.Bool(&at.fenced)
		})
		codec.Map(c, &(*g).pops, func(queue *consumequeue.ID, out **pop.Queue) {
			if codeQueue(queue); c.Reading() {
				*out = new(pop.Queue)
			}
			(*out).Code(c)
		})
		codec.Map(c, &(*g).moves, func(queue *consumequeue.ID, m *moves) {
			codeQueue(queue)
			m.code(c)
		})
		codec.Map(c, &(*g).filters, func(topic *string, all *[]filtering) {
			c.String(topic)
			codec.Slice(c, all, (*filtering).code)
		})
		codec.Map(c, &(*g).modes, byTopic)
		codec.Map(c, &(*g).outlasted, byTopic)
	})
}
