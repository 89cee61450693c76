package broker

import "testing"

func TestPopTurnsAreForgottenOnceUnusedAndLanded(t *testing.T) {
	b, p := new(Broker), &pop{pull: pull{group: "shop"}}
	use := func() *popTurns {
		turns := b.lockTurns(p)
		turns.mu.Unlock()
		return turns
	}
	first, inFlight := use(), new(popsInFlight)
	if b.prunePopTurns(); use() != first {
		t.Fatal("turns in use were forgotten")
	}
	first.queues[0] = inFlight
	for _, count := range []int32{1, 0} {
		inFlight.count.Store(count)
		b.prunePopTurns()
		b.prunePopTurns()
		if kept := use() == first; kept != (count > 0) {
			t.Fatalf("with %d in flight, whether they were kept is %v", count, kept)
		}
	}
}
