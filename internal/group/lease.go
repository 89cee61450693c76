package group

import (
	"cmp"
	"iter"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/ordered"
	"github.com/escrowmq/escrowmq/internal/record"
)

type lease struct{ record.Lease }

func (l lease) Compare(other lease) int {
	return cmp.Or(cmp.Compare(l.Group, other.Group), cmp.Compare(l.Topic, other.Topic), cmp.Compare(l.QueueID, other.QueueID))
}

// Leases says which orderly consumer has which queue. The zero Leases is empty. It is not safe for concurrent use.
type Leases struct {
	held ordered.List[lease]
}

// Owner returns the client that has the queue which r names, or "".
func (l *Leases) Owner(r record.Lease) string {
	if held := l.held.Find(lease{r}); held != nil {
		return held.Client
	}
	return ""
}

// Apply starts or ends a lease.
func (l *Leases) Apply(r *record.Lease) {
	switch owner := l.Owner(*r); {
	case owner == "" && !r.Ends:
		l.held.Insert(lease{*r})
	case owner == r.Client && r.Ends:
		l.held.Remove(lease{*r})
	}
}

// All yields the leases.
func (l *Leases) All() iter.Seq[record.Lease] {
	return func(yield func(record.Lease) bool) {
		l.held.From(lease{})(func(held lease) bool { return yield(held.Lease) })
	}
}

// Code is the leases' layout in a checkpoint.
func (l *Leases) Code(c *codec.Codec) { l.held.Code(c, func(held, _ *lease) { held.Code(c) }) }
