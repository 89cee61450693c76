package record

import "github.com/escrowmq/escrowmq/internal/codec"

// PopRef names a delivery, or several that were made together.
// Once decoded, its group points into the record's bytes.
type PopRef struct {
	Group string
	Queue uint32 // the queue's number in the index
	At    int64  // when it was made
}

func (r *PopRef) code(c *codec.Codec) {
	c.View(&r.Group)
	codec.Int(c, &r.Queue)
	codec.Int(c, &r.At)
}

// Pop gives messages out. It does nothing unless the group is still at From, and all of Again are still visible.
type Pop struct {
	PopRef
	Until   int64 // when they are visible again; after At
	InOrder bool
	// Starts says that the group had no place in the queue, and chose From.
	Starts     bool
	From, Next int64   // the offsets that it deals with for the first time
	Fresh      []int64 // those of them that were not passed over
	Again      []int64 // that had lapsed
	Done       []int64 // that had lapsed, and have been set aside or are gone
}

// Type implements Record.
func (*Pop) Type() Type { return TypePop }

func (p *Pop) code(c *codec.Codec) {
	p.PopRef.code(c)
	c.Delta(&p.Until, p.At)
	c.Bool(&p.InOrder)
	c.Bool(&p.Starts)
	codec.Int(c, &p.From)
	c.Delta(&p.Next, p.From)
	for _, offsets := range []*[]int64{&p.Fresh, &p.Again, &p.Done} {
		codec.Slice(c, offsets, func(offset *int64, c *codec.Codec) { c.Delta(offset, p.From) })
	}
}

// Ack says that some messages of one Pop have been consumed.
type Ack struct {
	PopRef
	Offsets []int64
}

// Type implements Record.
func (*Ack) Type() Type { return TypeAck }

func (a *Ack) code(c *codec.Codec) {
	a.PopRef.code(c)
	codec.Ints(c, &a.Offsets)
}

// Hide changes when some messages of one Pop become visible again.
type Hide struct {
	PopRef
	Offsets []int64
	Until   int64
	Excused bool   // the delivery does not count as an attempt
	Final   bool   // there is to be no other
	Error   string // why it failed
}

// Type implements Record.
func (*Hide) Type() Type { return TypeHide }

func (h *Hide) code(c *codec.Codec) {
	h.PopRef.code(c)
	codec.Ints(c, &h.Offsets)
	c.Delta(&h.Until, h.At)
	c.Bool(&h.Excused)
	c.Bool(&h.Final)
	c.String(&h.Error)
}
