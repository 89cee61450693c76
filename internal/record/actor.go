package record

import (
	"net/netip"

	"github.com/escrowmq/escrowmq/internal/codec"
)

// Actor says who asked for a record, and when, so that a message's story can tell. The zero Actor is the broker itself.
type Actor struct {
	At       int64
	Host     netip.AddrPort
	Operator string // empty for an application
}

func (a *Actor) code(c *codec.Codec) {
	codec.Int(c, &a.At)
	codeHost(c, &a.Host)
	c.String(&a.Operator)
}
