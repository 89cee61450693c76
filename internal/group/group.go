// Package group keeps what lasts of consumer groups: their offsets and their subscriptions.
// Who their members are at the moment is package session's business.
package group

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

type group struct {
	consumer protocol.Consumer
	offsets  map[consumequeue.ID]int64
}

// Table holds groups. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	groups map[string]*group
}

func (t *Table) ensure(name string) *group {
	if t.groups == nil {
		t.groups = map[string]*group{}
	}
	if t.groups[name] == nil {
		t.groups[name] = &group{consumer: protocol.Consumer{Group: name}, offsets: map[consumequeue.ID]int64{}}
	}
	return t.groups[name]
}

// Offset returns the next offset that a group will consume from a queue, if it has stored one.
func (t *Table) Offset(name string, queue consumequeue.ID) (offset int64, ok bool) {
	if g := t.groups[name]; g != nil {
		offset, ok = g.offsets[queue]
	}
	return offset, ok
}

// ApplyOffsets stores offsets.
func (t *Table) ApplyOffsets(r *record.Offsets) {
	for _, o := range r.Offsets {
		t.ensure(o.Group).offsets[consumequeue.ID(o.Queue)] = o.Offset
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
func (t *Table) ApplySubscriptions(r *record.Subscriptions) { t.ensure(r.Group).consumer = r.Consumer }

// Code is the table's layout in a checkpoint.
func (t *Table) Code(c *codec.Codec) {
	codec.Map(c, &t.groups, func(name *string, g **group) {
		if c.Reading() {
			*g = new(group)
		}
		record.CodeConsumer(&(*g).consumer, c)
		*name = (*g).consumer.Group
		codec.Map(c, &(*g).offsets, func(queue *consumequeue.ID, offset *int64) {
			codec.Int(c, queue)
			codec.Int(c, offset)
		})
	})
}
