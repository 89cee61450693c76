package record

import (
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Topic creates a topic or changes its settings.
type Topic struct {
	protocol.Topic
	// IfAbsent leaves a topic that exists as it is. Auto-creation sets it.
	IfAbsent bool
}

// Type implements Record.
func (*Topic) Type() Type { return TypeTopic }

func (t *Topic) code(c *codec.Codec) {
	CodeTopic(&t.Topic, c)
	c.Bool(&t.IfAbsent)
}

// CodeTopic is the layout of a topic's settings, in records and checkpoints alike.
func CodeTopic(t *protocol.Topic, c *codec.Codec) {
	c.String(&t.Name)
	codec.Int(c, &t.ReadQueues)
	codec.Int(c, &t.WriteQueues)
	codec.Int(c, &t.Perm)
}

// DeleteTopic drops a topic with its timers and the groups' offsets in it, unless it has open halves.
type DeleteTopic struct {
	Name string
}

// Type implements Record.
func (*DeleteTopic) Type() Type { return TypeDeleteTopic }

func (d *DeleteTopic) code(c *codec.Codec) { c.String(&d.Name) }

// TopicExpiry sets how long a topic's later messages may wait for a consumer.
type TopicExpiry struct {
	protocol.TopicExpiry
}

// Type implements Record.
func (*TopicExpiry) Type() Type { return TypeTopicExpiry }

func (t *TopicExpiry) code(c *codec.Codec) {
	c.String(&t.Topic)
	codec.Int(c, &t.Millis)
}

// Drain takes every topic of the broker group out of producers' routes, or puts them back.
type Drain struct {
	Draining bool
}

// Type implements Record.
func (*Drain) Type() Type { return TypeDrain }

func (d *Drain) code(c *codec.Codec) { c.Bool(&d.Draining) }
