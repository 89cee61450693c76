package sim

import (
	"math"
	"time"

	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/retention"
	"github.com/escrowmq/escrowmq/internal/state"
)

// retain is one pass of retention. At times it leaves held messages behind, which must do no harm.
func (w *world) retain() {
	s := w.replica.State()
	segments := s.Segments()
	plan, err := retention.Decide(retention.Policy{MaxAge: 3 * time.Second}, retention.Situation{
		Now: w.now, Segments: segments, Claims: s.Claims, RoomBytes: math.MaxInt64,
	})
	w.must(err)
	if plan.Cut > 0 {
		base := segments[plan.Cut].Base
		for _, lot := range s.HeldBefore(base) {
			records, err := s.NewReader().AppendCarries(nil, lot[w.random.IntN(8)/7:]...)
			w.must(err)
			w.replica.Submit(records, replica.Prompt, nil)
		}
		trim, err := s.TrimBefore(base)
		if w.must(err); len(trim.Discarded) > 0 {
			w.t.Fatalf("retention would discard %v", trim.Discarded)
		}
		w.replica.Submit(record.Append(nil, trim), replica.Synced, func([]state.Outcome, error) { w.stats["cuts"]++ })
	}
	if plan.Seal {
		w.replica.Submit(nil, replica.Sealing, func([]state.Outcome, error) {})
	}
}
