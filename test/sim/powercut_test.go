package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/escrowmq/escrowmq/test/history"
)

const crashesPerSeed = 6

func forEachSeed(t *testing.T, run func(t *testing.T, seed uint64)) {
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("SIM_SEEDS"), "300"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { run(t, seed) })
	}
}

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	total := map[string]int{}
	forEachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(t, seed, false)
		w.boot()
		for range crashesPerSeed {
			w.runUntilDown()
			w.loseIndexes([]float64{0, 0, 0.2, 1}[w.random.IntN(4)])
			w.boot()
			w.must(w.history.Check(w.contents()))
			w.checkOffsets()
		}
		w.settle()
		w.must(w.history.CheckSettled(w.contents()))
		present := map[string]bool{}
		for _, e := range w.contents() {
			present[e.ID] = true
		}
		w.checkTimersArrived(present)
		w.checkRetries(present)
		w.checkRebuild()
		w.checkRetries(present)

		counts := w.history.Counts()
		for what, count := range map[string]int{
			"sends": counts.Acknowledged, "commits": counts.Committed, "rollbacks": counts.RolledBack,
			"timers": len(w.timers), "retries": len(w.retries), "dead letters": len(w.deadLetters), "cuts": w.trims,
		} {
			total[what] += count
		}
	})
	t.Log(total)
	if slices.Contains(slices.Collect(maps.Values(total)), 0) {
		t.Error("the load did too little to prove anything")
	}
}

func (w *world) checkOffsets() {
	for queue, acknowledged := range w.offsets {
		if stored, _ := w.replica.State().Offset(group, queue); stored < acknowledged {
			w.t.Fatalf("queue %d: offset %d was acknowledged, but %d is stored", queue, acknowledged, stored)
		}
	}
}

// checkRebuild checks that the CommitLog folder alone gives the same queues.
func (w *world) checkRebuild() {
	before := w.contents()
	w.must(w.replica.Close())
	w.loseIndexes(1)
	w.boot()
	w.checkOffsets()
	if !reflect.DeepEqual(before, w.contents()) {
		w.t.Fatal("the queues differ after a rebuild from the log")
	}
}

// Under ASYNC_FLUSH acknowledged writes may be lost. But an offset that was given out must never name another message.
func TestPowerCutsUnderAsyncFlushReuseNoOffset(t *testing.T) {
	t.Parallel()
	lost := 0
	forEachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(t, seed, true)
		w.boot()
		for range crashesPerSeed {
			w.runUntilDown()
			w.boot()
		}
		stored := map[history.Place]history.Entry{}
		for _, e := range w.contents() {
			stored[e.Place] = e
		}
		for _, seen := range w.observed {
			if now, ok := stored[seen.Place]; !ok {
				lost++
			} else if now.ID != seen.ID || !bytes.Equal(now.Body, seen.Body) {
				t.Fatalf("%v was %s and is now %s", seen.Place, seen.ID, now.ID)
			}
		}
	})
	if lost == 0 {
		t.Error("nothing was ever lost, so the power cuts proved nothing")
	}
}
