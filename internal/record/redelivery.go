package record

import "github.com/escrowmq/escrowmq/internal/codec"

// Shelf is where a message is set aside for a consumer group.
type Shelf uint8

// The shelves.
const (
	NoShelf     Shelf = iota
	DeadLetters       // held until replayed or purged, and put in the message's queue too
	Handoffs          // held until the member that wants it has had it
)

// Redelivery marks a copy of a message that was made for one consumer group. The zero Redelivery does not.
type Redelivery struct {
	Group    string
	Attempts []Attempt // that failed
	Shelf    Shelf
	Reason   string // why it is a dead letter
	// Optional marks a handoff that only a member who had left wanted. Should none return, it was just filtered out.
	Optional bool
	// Replaces is the id of a shelved message that this one takes the place of.
	// If that one is gone, this record does nothing.
	Replaces int64
}

// Attempt is one failure to consume a message.
type Attempt struct {
	Time   int64
	Client string
}

func (r *Redelivery) code(c *codec.Codec) {
	if c.View(&r.Group); r.Group == "" {
		*r = Redelivery{}
		return
	}
	codec.Slice(c, &r.Attempts, func(a *Attempt, c *codec.Codec) {
		codec.Int(c, &a.Time)
		c.View(&a.Client)
	})
	codec.Int(c, &r.Shelf)
	c.View(&r.Reason)
	c.Bool(&r.Optional)
	codec.Int(c, &r.Replaces)
}

// Unshelve drops a shelved message: a dead letter that is purged, or a handoff that is done with.
type Unshelve struct {
	Group string
	ID    int64
	By    Actor
}

// Type implements Record.
func (*Unshelve) Type() Type { return TypeUnshelve }

func (u *Unshelve) code(c *codec.Codec) {
	c.String(&u.Group)
	codec.Int(c, &u.ID)
	u.By.code(c)
}
