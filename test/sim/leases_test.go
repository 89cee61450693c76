package sim

import (
	"cmp"
	"slices"

	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

// grant is a lease that a client was told that it has.
type grant struct {
	record.Lease
	index uint64 // of the entry that confirmed it
	ends  int    // how often its client had given that queue up before it asked
}

// contest has one of two clients ask for a queue, or give it up.
func (w *world) contest() {
	s := w.replica.State()
	lease := record.Lease{Group: group, Topic: topics[0], QueueID: w.random.Int32N(2), Client: []string{"a", "b"}[w.random.IntN(2)]}
	if w.random.IntN(4) == 0 {
		w.leasesEnded[lease]++
		lease.Ends = true
		w.submit(&lease, func(state.Outcome) {})
		return
	}
	ends := w.leasesEnded[lease]
	w.submit(&lease, func(state.Outcome) {
		if s.LeaseOwner(lease) == lease.Client {
			w.grants = append(w.grants, grant{lease, s.Applied(), ends})
			w.stats["leases"]++
		}
	})
}

// checkLeases fails if a queue has gone to another client, or to none, although its last owner never gave it up.
func (w *world) checkLeases() {
	slices.SortStableFunc(w.grants, func(a, b grant) int { return cmp.Compare(a.index, b.index) })
	last := map[int32]grant{}
	wantOwner := func(queue int32, owner string) {
		if g, granted := last[queue]; granted && g.Client != owner && w.leasesEnded[g.Lease] == g.ends {
			w.t.Fatalf("the lease %+v has passed to %q", g.Lease, owner)
		}
	}
	for _, g := range w.grants {
		wantOwner(g.QueueID, g.Client)
		last[g.QueueID] = g
	}
	for queue, g := range last {
		wantOwner(queue, w.replica.State().LeaseOwner(g.Lease))
	}
}
