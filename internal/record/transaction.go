package record

import "github.com/escrowmq/escrowmq/internal/codec"

// Decision is somebody's word on a half message. Package txn says what comes of it.
type Decision struct {
	Half     int64  // the half's position
	Identity uint64 // must equal the half's
	Commit   bool
	// GraceEnd is set on an answer to a check: a rollback is then provisional until that time.
	GraceEnd int64
	// Queue is the number of the half's queue, so that a committed message can be found from this record's position.
	Queue uint32
	By    Actor
}

// Type implements Record.
func (*Decision) Type() Type { return TypeDecision }

func (d *Decision) code(c *codec.Codec) {
	codec.Int(c, &d.Half)
	c.Hash64(&d.Identity)
	c.Bool(&d.Commit)
	codec.Int(c, &d.GraceEnd)
	codec.Int(c, &d.Queue)
	d.By.code(c)
}

// Park flags a half message that many checks have not settled.
type Park struct {
	Half int64
	At   int64
}

// Type implements Record.
func (*Park) Type() Type { return TypePark }

func (p *Park) code(c *codec.Codec) {
	codec.Int(c, &p.Half)
	codec.Int(c, &p.At)
}
