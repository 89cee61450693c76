// Package planted shows that the simulation can fail: it plants bugs, one at a time, and expects each to be found.
package planted

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestMain(m *testing.M) { optional.Main(m, "to compile the store several times") }

var bugs = map[string]struct{ test, file, right, wrong string }{
	"a write is acknowledged before it is synced": {
		"TestALoneBroker", "internal/replica/ready.go", "r.mustSync || !r.runsAheadOfSync() ||", "r.mustSync ||",
	},
	"a slave acknowledges before it has stored": {
		"TestGroups", "internal/replica/peers.go", "early != (fromMaster && m.GetTerm() == r.hard.Term)", "!early",
	},
	"a deposed master keeps its uncommitted entries in memory": {
		"TestGroups", "commitlog/truncate.go", "l.tail.truncate(index)", "",
	},
	"a message is popped again while it is invisible": {
		"TestALoneBroker", "internal/pop/queue.go", "d == nil || d.Until > r.At", "d == nil",
	},
	"a checkpoint forgets what has been popped": {
		"TestGroups", "internal/pop/queue.go", "q.lapses.Insert(lapse{d.Until, d.Offset})\n\t\t}", "}",
	},
	"a checkpoint forgets the leases": {
		"TestGroups", "internal/state/checkpoint.go", "s.leases.Code(c)", "",
	},
	"a reset leaves messages out": {
		"TestALoneBroker", "internal/group/offsets.go", "delete(g.pops, queue)\n\t\t\tg.resets++", "g.resets++",
	},
	"a checkpoint forgets the producers' streams": {
		"TestGroups", "internal/state/checkpoint.go", "s.streams.Code(c)", "",
	},
	"a broker that restarts from its base stays there": {
		"TestGroups", "internal/replica/node.go", "max(r.hard.Commit, r.state.Applied()+1)", "max(r.hard.Commit, r.state.Applied())",
	},
	"a lookup misses bodies from before the base": {
		"TestALoneBroker", "internal/state/lookup.go", "min(reach, span.reach)", "min(reach, span.base)",
	},
	"retention forgets the bodies that queues point back to": {
		"TestALoneBroker", "internal/state/trim.go", "s.retained.keep = min(s.retained.keep, span.reach)", "_ = span",
	},
}

func TestTheSimulationFindsPlantedBugs(t *testing.T) {
	root, err := rig.Checkout()
	rig.Must(t, err)
	t.Setenv("SIM_SEEDS", "3000")
	for name, bug := range bugs {
		t.Run(name, func(t *testing.T) {
			path, dir := filepath.Join(root, bug.file), t.TempDir()
			source, err := os.ReadFile(path)
			rig.Must(t, err)
			if strings.Count(string(source), bug.right) != 1 {
				t.Fatalf("%s does not have exactly one %q", bug.file, bug.right)
			}
			buggy, overlay := filepath.Join(dir, "buggy.go"), filepath.Join(dir, "overlay.json")
			replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{path: buggy}})
			rig.Must(t, err)
			rig.Must(t, os.WriteFile(overlay, replacements, 0o600))
			rig.Must(t, os.WriteFile(buggy, []byte(strings.Replace(string(source), bug.right, bug.wrong, 1)), 0o600))

			simulation := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-failfast", "-timeout=5m", "-run", bug.test, "./test/sim")
			simulation.Dir = root
			output, _ := simulation.CombinedOutput()
			if !strings.Contains(string(output), "--- FAIL: "+bug.test+"/seed=") {
				t.Fatalf("the bug was not found:\n%s", output)
			}
			t.Logf("%.400s", output)
		})
	}
}
