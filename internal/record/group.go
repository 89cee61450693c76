package record

import (
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Offsets stores how far consumer groups have got.
type Offsets struct {
	Offsets []Offset
}

// Offset is the next offset that a group will consume from a queue.
type Offset struct {
	Group  string
	Queue  uint32 // the queue's number in the index
	Offset int64
	Fenced bool // the group has lately been reset here, and some of its members may not know yet
}

// Type implements Record.
func (*Offsets) Type() Type { return TypeOffsets }

func (o *Offsets) code(c *codec.Codec) {
	codec.Slice(c, &o.Offsets, func(o *Offset, c *codec.Codec) {
		c.String(&o.Group)
		codec.Int(c, &o.Queue)
		codec.Int(c, &o.Offset)
		c.Bool(&o.Fenced)
	})
}

// Reset stores offsets on an operator's word, whatever consumers have said or have out.
type Reset struct {
	Offsets
}

// Type implements Record.
func (*Reset) Type() Type { return TypeReset }

// Subscriptions stores what a group's members subscribe to. Where they disagree,
// a topic is listed once for each expression.
type Subscriptions struct {
	protocol.Consumer
}

// Type implements Record.
func (*Subscriptions) Type() Type { return TypeSubscriptions }

func (s *Subscriptions) code(c *codec.Codec) { CodeConsumer(&s.Consumer, c) }

// CodeConsumer is the layout of a group's subscriptions, in records and checkpoints alike.
func CodeConsumer(consumer *protocol.Consumer, c *codec.Codec) {
	c.String(&consumer.Group)
	c.String(&consumer.Type)
	c.String(&consumer.Model)
	c.String(&consumer.From)
	codec.Slice(c, &consumer.Subscriptions, func(s *protocol.Subscription, c *codec.Codec) {
		c.String(&s.Topic)
		c.String(&s.Type)
		c.String(&s.Expression)
	})
}

// GroupSettings replaces a group's settings.
type GroupSettings struct {
	protocol.GroupSettings
}

// Type implements Record.
func (*GroupSettings) Type() Type { return TypeGroupSettings }

func (g *GroupSettings) code(c *codec.Codec) { CodeGroupSettings(&g.GroupSettings, c) }

// CodeGroupSettings is the layout of a group's settings, in records and checkpoints alike.
func CodeGroupSettings(g *protocol.GroupSettings, c *codec.Codec) {
	c.String(&g.Group)
	codec.Ints(c, &g.RetryDelays)
	c.Bool(&g.Paused)
	c.Bool(&g.InOrder)
	hasMax := g.MaxRetries != nil
	if c.Bool(&hasMax); hasMax {
		if c.Reading() {
			g.MaxRetries = new(int32)
		}
		codec.Int(c, g.MaxRetries)
	}
}

// ConsumeMode says whether a group's consumers that leave it to the broker are to pop a topic or to pull it.
type ConsumeMode struct {
	Group, Topic string
	Pop          bool
}

// Type implements Record.
func (*ConsumeMode) Type() Type { return TypeConsumeMode }

func (m *ConsumeMode) code(c *codec.Codec) {
	c.String(&m.Group)
	c.String(&m.Topic)
	c.Bool(&m.Pop)
}

// DeleteGroup drops a group's settings and subscriptions. Offsets that it keeps hold nothing back.
type DeleteGroup struct {
	Group       string
	KeepOffsets bool
}

// Type implements Record.
func (*DeleteGroup) Type() Type { return TypeDeleteGroup }

func (d *DeleteGroup) code(c *codec.Codec) {
	c.String(&d.Group)
	c.Bool(&d.KeepOffsets)
}
