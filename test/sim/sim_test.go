package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"testing"

	"github.com/escrowmq/escrowmq/test/history"
)

const (
	roundsPerSeed = 2
	turnsPerRound = 600
)

// forEachSeed runs a test under seeds that take the set-ups in turn. All that is named must have happened under some seed.
func forEachSeed(t *testing.T, setups []setup, mustHappen []string, run func(*world)) {
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("SIM_SEEDS"), "200"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	stats, ran := map[string]int{}, uint64(0)
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ran++
			w := newWorld(t, seed, setups[seed%uint64(len(setups))], stats)
			w.begin()
			run(w)
			counts := w.history.Counts()
			stats["commits"] += counts.Committed
			stats["rollbacks"] += counts.RolledBack
			stats["timers"] += len(w.timers)
			stats["dead letters"] += len(w.deadLetters)
		})
	}
	t.Log(stats)
	for _, what := range mustHappen {
		if stats[what] == 0 && ran == seeds {
			t.Errorf("there were no %s, so the run proves too little", what)
		}
	}
}

var onAnyBroker = []string{
	"sends", "commits", "rollbacks", "timers", "dead letters", "cuts", "power cuts",
	"redeliveries", "missed pops and acks", "resets", "leases", "lookups before the base", "repeated publications",
}

func TestALoneBroker(t *testing.T) {
	forEachSeed(t, []setup{{brokers: 1}}, onAnyBroker, keepsItsPromises)
}

func TestGroups(t *testing.T) {
	setups := []setup{{brokers: 3}, {brokers: 2}, {brokers: 3, asyncFlush: true}, {brokers: 2, asyncSlaves: true}, {brokers: 3}, {brokers: 4}}
	inGroups := []string{"joins", "outcasts", "stragglers", "wipes", "damaged files", "switchovers", "promotions"}
	forEachSeed(t, setups, append(inGroups, onAnyBroker...), keepsItsPromises)
}

func keepsItsPromises(w *world) {
	for range roundsPerSeed {
		w.run(turnsPerRound)
		w.quiesce()
		w.must(w.history.Check(w.contents()))
		w.checkOffsets()
	}
	w.settle()
	contents, present := w.contents(), map[string]bool{}
	w.must(w.history.CheckSettled(contents))
	for _, e := range contents {
		present[e.ID] = true
	}
	w.checkTimersArrived(present)
	w.drainPoppers()
	w.checkPopEvents()

	// Every replica has the same, also with nothing but its CommitLog folder.
	for _, n := range w.nodes {
		w.check(n, n.replica.Close())
		w.kill(n)
		w.loseIndexes(n, 1)
	}
	w.quiesce()
	for _, n := range w.nodes {
		w.replica = n.replica
		w.checkOffsets()
		w.checkRetries(present)
		w.checkLeases()
		w.checkLookups()
		if !reflect.DeepEqual(contents, w.contents()) {
			w.t.Fatalf("the queues of node %d differ", n.id)
		}
	}
}

func (w *world) checkOffsets() {
	for queue, acknowledged := range w.offsets {
		if stored, _ := w.replica.State().Offset(group, queue); stored < acknowledged {
			w.t.Fatalf("queue %d: offset %d was acknowledged, but %d is stored", queue, acknowledged, stored)
		}
	}
}

// Under ASYNC_FLUSH acknowledged writes may be lost. But an offset that was given out must never name another message.
func TestAsyncFlushReusesNoOffset(t *testing.T) {
	setups := []setup{{brokers: 1, asyncFlush: true}, {brokers: 2, asyncFlush: true, asyncSlaves: true}}
	forEachSeed(t, setups, []string{"lost messages"}, func(w *world) {
		w.run(turnsPerRound)
		w.quiesce()
		for _, n := range w.nodes {
			w.replica = n.replica
			stored := map[history.Place]history.Entry{}
			for _, e := range w.contents() {
				stored[e.Place] = e
			}
			for _, seen := range w.observed {
				if now, ok := stored[seen.Place]; !ok {
					w.stats["lost messages"]++
				} else if now.ID != seen.ID || !bytes.Equal(now.Body, seen.Body) {
					w.t.Fatalf("%v was %s and is now %s", seen.Place, seen.ID, now.ID)
				}
			}
		}
	})
}
