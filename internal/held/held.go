// Package held describes a message that is stored but not in a consumer's way.
package held

import (
	"cmp"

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

// Code is m's layout in a checkpoint, given its id: where its body was at first, and mostly still is.
func (m *Message) Code(c *codec.Codec, id int64) {
	c.Delta(&m.Body, id)
	codec.Int(c, &m.Size)
	c.Hash32(&m.Tag)
	codec.Int(c, &m.Queue)
}

// Item is a held message with its id: the position where it was first held.
type Item struct {
	ID int64
	Message
}

// Compare orders items oldest first.
func (i Item) Compare(other Item) int { return cmp.Compare(i.ID, other.ID) }
