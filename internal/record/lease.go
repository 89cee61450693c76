package record

import "github.com/escrowmq/escrowmq/internal/codec"

// Lease gives a client a queue that nobody of its group has, or with Ends takes it from that client.
// How long it lasts is not logged: only a master's own clock can say that a lease has run out.
type Lease struct {
	Group, Topic string
	QueueID      int32
	Client       string
	Ends         bool
}

// Type implements Record.
func (*Lease) Type() Type { return TypeLease }

func (l *Lease) code(c *codec.Codec) { l.Code(c) }

// Code is l's layout, in records and checkpoints alike.
func (l *Lease) Code(c *codec.Codec) {
	c.String(&l.Group)
	c.String(&l.Topic)
	codec.Int(c, &l.QueueID)
	c.String(&l.Client)
	c.Bool(&l.Ends)
}
