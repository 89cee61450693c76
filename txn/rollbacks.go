package txn

import (
	"maps"
	"slices"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/record"
)

// rememberedRollbacks bounds the memory that is spent on recognising contrary decisions.
const rememberedRollbacks = 1 << 16

// rollbacks remembers the latest final rollbacks. Commits are far more common and need no
// memory: a settled half that is neither here nor too old was committed.
type rollbacks struct {
	order     []int64        // oldest first
	has       map[int64]bool // whether it has been reopened
	forgotten int64          // the highest id that has been dropped
}

func (r *rollbacks) add(id int64) {
	if len(r.order) == rememberedRollbacks {
		r.forgotten = max(r.forgotten, r.order[0])
		delete(r.has, r.order[0])
		r.order = r.order[1:]
	}
	r.order = append(r.order, id)
	r.remember(id, false)
}

func (r *rollbacks) remember(id int64, reopened bool) {
	if r.has == nil {
		r.has = map[int64]bool{}
	}
	r.has[id] = reopened
}

func (r *rollbacks) clone() rollbacks {
	return rollbacks{order: slices.Clone(r.order), has: maps.Clone(r.has), forgotten: r.forgotten}
}

// compare sets a late decision against the one that settled its half.
func (r *rollbacks) compare(d *record.Decision) Result {
	_, rolledBack := r.has[d.Half]
	switch {
	case !rolledBack && d.Half <= r.forgotten:
		return Forgotten
	case rolledBack == d.Commit:
		return Contrary
	default:
		return Repeated
	}
}

func (r *rollbacks) code(c *codec.Codec) {
	codec.Int(c, &r.forgotten)
	codec.Slice(c, &r.order, func(id *int64, c *codec.Codec) {
		codec.Int(c, id)
		reopened := r.has[*id]
		if c.Bool(&reopened); c.Reading() {
			r.remember(*id, reopened)
		}
	})
}
