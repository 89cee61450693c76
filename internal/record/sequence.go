package record

import "github.com/escrowmq/escrowmq/internal/codec"

// Sequence makes the messages that follow it in its entry do nothing, if its stream has already got as far as its number.
type Sequence struct {
	Stream   [2]uint64
	Number   int64
	Messages uint32
}

// Type implements Record.
func (*Sequence) Type() Type { return TypeSequence }

func (s *Sequence) code(c *codec.Codec) {
	c.Hash128(&s.Stream)
	codec.Int(c, &s.Number)
	c.Hash32(&s.Messages) // Of a fixed width, so that the record can be written over once they are counted.
}
