package record

import "github.com/escrowmq/escrowmq/internal/codec"

// Sequence makes the messages that follow it in its entry do nothing, if its stream has already got as far as its number.
type Sequence struct {
	Stream   [2]uint64
	Number   int64
	Admitted []bool // for each message of the publication, whether it follows
}

// Type implements Record.
func (*Sequence) Type() Type { return TypeSequence }

func (s *Sequence) code(c *codec.Codec) {
	c.Hash128(&s.Stream)
	codec.Int(c, &s.Number)
	codec.Slice(c, &s.Admitted, func(admitted *bool, c *codec.Codec) { c.Bool(admitted) })
}
