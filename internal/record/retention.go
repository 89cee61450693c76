package record

import "github.com/escrowmq/escrowmq/internal/codec"

// Carry brings a held message's record forward, whole. The message keeps its id.
// If it is no longer held, this does nothing.
type Carry struct {
	ID      int64
	Message Raw // last, so that it ends where this record does
}

// Type implements Record.
func (*Carry) Type() Type { return TypeCarry }

func (r *Carry) code(c *codec.Codec) {
	codec.Int(c, &r.ID)
	c.Bytes((*[]byte)(&r.Message))
}

// Trim drops the queues' entries before a segment.
type Trim struct {
	Base      int64   // of the first segment that stays
	Oldest    []int64 // by queue number: the first offset that stays
	Discarded []Discarded
}

// Discarded counts the messages that a Trim takes from a group unread.
type Discarded struct {
	Group string
	Count int64
}

// Type implements Record.
func (*Trim) Type() Type { return TypeTrim }

func (t *Trim) code(c *codec.Codec) {
	codec.Int(c, &t.Base)
	codec.Ints(c, &t.Oldest)
	codec.Slice(c, &t.Discarded, func(d *Discarded, c *codec.Codec) {
		c.String(&d.Group)
		codec.Int(c, &d.Count)
	})
}

// Release stops retention from waiting for a group, in one topic or with no topic in all,
// until the group next stores an offset there.
type Release struct {
	Group, Topic string
}

// Type implements Record.
func (*Release) Type() Type { return TypeRelease }

func (r *Release) code(c *codec.Codec) {
	c.String(&r.Group)
	c.String(&r.Topic)
}
