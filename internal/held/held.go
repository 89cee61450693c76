// Package held describes a message that is stored but not in a consumer's way.
package held

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
)

// Message is all that is needed to put a stored message in its queue without reading it.
type Message struct {
	Body  int64  // the position of the record that holds it
	Size  uint32 // of that record
	Tag   uint32
	Queue consumequeue.ID
}

// Entry returns m's entry in its queue, given the position and time of the record that releases it.
func (m Message) Entry(position, time int64) consumequeue.Entry {
	return consumequeue.Entry{Position: position, Time: time, Body: m.Body, Size: m.Size, Tag: m.Tag}
}

// Code is m's layout in a checkpoint.
func (m *Message) Code(c *codec.Codec) {
	codec.Int(c, &m.Body)
	codec.Int(c, &m.Size)
	c.Hash32(&m.Tag)
	codec.Int(c, &m.Queue)
}
