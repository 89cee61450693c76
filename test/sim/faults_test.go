package sim

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
)

const maxSkew = 10 * time.Second

// fault does one bad thing, most often to the master.
func (w *world) fault() {
	n := w.nodes[w.random.IntN(len(w.nodes))]
	if master := w.master(); master != nil && w.random.IntN(2) == 0 {
		n = master
	}
	faults := []func(*node){w.cutPowerSoon, w.cutPowerSoon, w.cutAllPower, w.kill, w.stop, w.stepClock}
	if len(w.nodes) > 1 {
		faults = append(faults, w.partition, w.partition, w.heal, w.heal, w.freeze, w.switchOver, w.wipe, w.damage, w.promote)
	}
	faults[w.random.IntN(len(faults))](n)
}

func (w *world) cutPowerSoon(n *node) { n.disk.CutPowerAfter(w.random.IntN(30)) }

func (w *world) cutAllPower(*node) {
	for _, n := range w.nodes {
		w.powerFails(n)
	}
}

// stop stops a node cleanly. Some of its indexes then go missing.
func (w *world) stop(n *node) {
	if !w.isAwake(n) {
		return
	}
	w.check(n, n.replica.Close())
	w.kill(n)
	n.disk.CutPowerAfter(-1)
	w.loseIndexes(n, []float64{0, 0.2, 1}[w.random.IntN(3)])
}

func (w *world) loseIndexes(n *node, probability float64) {
	dir := filepath.Join(storeDir, replica.IndexFolder)
	names, err := n.disk.List(dir)
	w.must(err)
	for _, name := range names {
		if w.random.Float64() < probability {
			w.must(n.disk.Remove(filepath.Join(dir, name)))
		}
	}
}

func (w *world) stepClock(n *node) {
	n.skew = time.Duration(w.random.Int64N(int64(2*maxSkew))) - maxSkew
}
func (w *world) partition(n *node) { n.side, w.lossPercent = 1+w.random.IntN(2), w.random.IntN(20) }
func (w *world) freeze(n *node)    { n.idleUntil = w.turn + w.random.IntN(300) }

func (w *world) heal(*node) {
	for _, n := range w.nodes {
		n.side, w.lossPercent = 0, 0
	}
}

func (w *world) switchOver(n *node) {
	if w.isAwake(n) {
		if successor, err := n.replica.Successor(replica.AnyBroker); err == nil {
			n.replica.Transfer(successor)
			w.stats["switchovers"]++
		}
	}
}

// mayLoseLog reports whether the group can do without one node's log: no promise covers losing two at once.
func (w *world) mayLoseLog(n *node) bool { return w.isWhole() && (!w.asyncSlaves || n.id != 0) }

func (w *world) wipe(n *node) {
	if w.mayLoseLog(n) {
		w.kill(n)
		n.disk, w.mending = simdisk.New(), true
		w.stats["wipes"]++
	}
}

// damage flips a bit in the last segment, where a start must notice it.
func (w *world) damage(n *node) {
	if !w.mayLoseLog(n) {
		return
	}
	n.disk.CutPowerAfter(-1)
	w.check(n, n.replica.Close())
	w.kill(n)
	dir := filepath.Join(storeDir, replica.LogFolder)
	names, err := n.disk.List(dir)
	w.must(err)
	segments := slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") })
	path := filepath.Join(dir, segments[len(segments)-1])
	data, err := vfs.ReadFile(n.disk, path)
	w.must(err)
	data[w.random.IntN(len(strings.TrimRight(string(data), "\x00")))] ^= 1
	w.must(vfs.WriteFile(n.disk, path, data))
	w.damaged, w.mending = n, true
	w.stats["damaged files"]++
}

// promote is the operator's cure for a pair that has lost one broker. It must lose nothing.
func (w *world) promote(n *node) {
	if !w.isAwake(n) || n.replica.Status().Epoch() < w.latestEpoch() || w.mending {
		return
	}
	if sure, others, _ := n.replica.HasEveryWrite(); sure && len(others) == 1 && n.replica.Status().Leader.ID == 0 {
		w.mending = true
		if w.random.IntN(2) == 0 {
			n.disk.CutPowerAfter(w.random.IntN(8))
		}
		_ = n.replica.Force()
		w.stats["promotions"]++
	}
}
