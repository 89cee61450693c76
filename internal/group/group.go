// Package group keeps what lasts of consumer groups: their offsets, subscriptions and settings.
// Who their members are at the moment is package session's business.
package group

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

type group struct {
	consumer  protocol.Consumer
	settings  protocol.GroupSettings
	offsets   map[consumequeue.ID]place
	discarded int64
}

// place is where a group is in a queue.
type place struct {
	offset   int64
	released bool // retention does not wait for the group here
}

// Table holds groups. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	groups map[string]*group
}

func newGroup(name string) *group {
	return &group{
		consumer: protocol.Consumer{Group: name}, settings: protocol.GroupSettings{Group: name}, offsets: map[consumequeue.ID]place{},
	}
}

func (t *Table) ensure(name string) *group {
	if t.groups == nil {
		t.groups = map[string]*group{}
	}
	if t.groups[name] == nil {
		t.groups[name] = newGroup(name)
	}
	return t.groups[name]
}

// Offset returns the next offset that a group will consume from a queue, if it has stored one.
func (t *Table) Offset(name string, queue consumequeue.ID) (int64, bool) {
	if g := t.groups[name]; g != nil {
		at, ok := g.offsets[queue]
		return at.offset, ok
	}
	return 0, false
}

// ApplyOffsets stores offsets.
func (t *Table) ApplyOffsets(r *record.Offsets) {
	for _, o := range r.Offsets {
		g := t.ensure(o.Group)
		g.offsets[consumequeue.ID(o.Queue)] = place{offset: o.Offset, released: g.consumer.Model == protocol.Broadcasting}
	}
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
func (t *Table) ApplySubscriptions(r *record.Subscriptions, topics *topic.Table, bounds func(consumequeue.ID) (oldest, end int64)) {
	g := t.ensure(r.Group)
	g.consumer = r.Consumer
	if len(g.offsets) == 0 || r.From != protocol.FromLast || r.Model != protocol.Clustering || r.Consumer.Type != protocol.ConsumePush {
		return
	}
	for _, subscription := range r.Subscriptions {
		if subscribed := topics.Get(subscription.Topic); subscribed != nil && !protocol.IsGroupTopic(subscribed.Name) {
			for _, queue := range subscribed.Queues {
				if _, started := g.offsets[queue]; !started {
					if oldest, end := bounds(queue); oldest > 0 {
						g.offsets[queue] = place{offset: end}
					}
				}
			}
		}
	}
}

// Holds reports whether storing an offset would change nothing.
func (t *Table) Holds(name string, queue consumequeue.ID, offset int64) bool {
	if g := t.groups[name]; g != nil {
		at, stored := g.offsets[queue]
		return stored && at == place{offset: offset}
	}
	return false
}

// Settings returns a group's settings, which must not be changed, and whether the group is known.
func (t *Table) Settings(name string) (protocol.GroupSettings, bool) {
	if g := t.groups[name]; g != nil {
		return g.settings, true
	}
	return protocol.GroupSettings{Group: name}, false
}

// ApplySettings replaces a group's settings.
func (t *Table) ApplySettings(r *record.GroupSettings) { t.ensure(r.Group).settings = r.GroupSettings }

// Code is the table's layout in a checkpoint.
func (t *Table) Code(c *codec.Codec) {
	codec.Map(c, &t.groups, func(name *string, g **group) {
		if c.Reading() {
			*g = new(group)
		}
		record.CodeConsumer(&(*g).consumer, c)
		*name = (*g).consumer.Group
		record.CodeGroupSettings(&(*g).settings, c)
		codec.Int(c, &(*g).discarded)
		codec.Map(c, &(*g).offsets, func(queue *consumequeue.ID, at *place) {
			codec.Int(c, queue)
			codec.Int(c, &at.offset)
			c.Bool(&at.released)
		})
	})
}
