package failover

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (g *group) promote(id int) {
	g.t.Helper()
	g.awaitNoMaster(id)
	rig.Must(g.t, run(g.script("promote.sh", id, "--yes")))
}

// awaitCopied waits until some slaves have all that a master has written so far.
func (g *group) awaitCopied(master int, slaves ...int) {
	g.t.Helper()
	written, err := g.status(master)
	rig.Must(g.t, err)
	for _, id := range slaves {
		rig.Eventually(g.t, func() error {
			status, err := g.status(id)
			if err == nil && status.LogEnd < written.LogEnd {
				err = fmt.Errorf("the slave %d has the log up to %d of %d", id, status.LogEnd, written.LogEnd)
			}
			return err
		})
	}
}

// setAside reports whether a broker has kept some text in a log that it gave up.
func (g *group) setAside(id int, text string) bool {
	g.t.Helper()
	paths, err := filepath.Glob(filepath.Join(g.brokers[id].StoreDir, "set-aside-*", "*.log"))
	rig.Must(g.t, err)
	return slices.ContainsFunc(paths, func(path string) bool {
		data, err := os.ReadFile(path)
		rig.Must(g.t, err)
		return bytes.Contains(data, []byte(text))
	})
}

func TestSurvivorOfAPairIsPromotedWithNothingLost(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{size: 2, stableAddress: true})
	tr := g.startTraffic(load.Options{Timers: true, CallTimeout: load.Impatient})
	for _, master := range []int{0, 1} {
		survivor := 1 - master
		tr.follow(g, master)
		g.kill(master)
		g.promote(survivor)
		tr.follow(g, survivor)
		g.start(master)
		g.wantMaster(survivor)
	}
	load.WantConsumed(t, g.nameServer, load.Bodies(tr.settle(g)))
}

func TestAsynchronousSlaveIsPromotedWithLoss(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{settings: rig.Settings{"brokerRole": "ASYNC_MASTER"}})
	old := g.dial(0)
	kept := fill(old, "kept")
	g.awaitCopied(0, 1)
	rig.Must(t, g.brokers[1].Stop())
	surplus := old.Send(wire.Message{Topic: topic, Body: "the surplus"})
	g.kill(0)

	rig.Must(t, g.brokers[1].Start())
	g.awaitNoMaster(1)
	_, err := g.order(1, protocol.Promote, protocol.MemberChange{})
	rig.WantMention(t, fmt.Sprint(err), "may lack")
	g.promote(1)

	next := g.dial(1).Send(wire.Message{Topic: topic, Body: "next"})
	if next.QueueOffset <= surplus.QueueOffset || next.Position <= surplus.Position {
		t.Fatalf("the new master gave out %+v, and the old one %+v", next, surplus)
	}
	load.WantConsumed(t, g.nameServer, append(kept, "next"))

	g.start(0)
	g.wantMaster(1)
	if !g.setAside(0, "the surplus") {
		t.Error("the old master has not set its surplus aside")
	}

	// A learner reads from its own store only once it has no master.
	g.awaitCopied(1, 0, 2)
	g.kill(1)
	for _, id := range g.ids(1) {
		g.awaitNoMaster(id)
		if client := g.dial(id); client.MaxOffset(topic, 0) != next.QueueOffset+1 {
			t.Errorf("the queue of the broker %d does not end after %+v", id, next)
		} else {
			wantBodies(t, client.Read(wire.Pull{Topic: topic}), append(kept, "next")...)
		}
	}
}
