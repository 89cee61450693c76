package sim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
)

const storeDir = "/store"

// node is one broker's machine. Its process is running, or joining, or down.
type node struct {
	id     int
	disk   *simdisk.Disk
	config replica.Config
	skew   time.Duration

	replica     *replica.Replica
	outcast     *replica.Outcast // while it is joining
	application replica.Application
	// idleUntil is the turn before which it does nothing: it is down if it has no replica, and frozen otherwise.
	idleUntil  int
	justOpened bool
	side       int // of a partition
}

func (w *world) addNode(segmentBytes int64) {
	n := &node{id: len(w.nodes), disk: simdisk.New()}
	n.config = replica.Config{
		Dir: storeDir, SegmentBytes: segmentBytes, AsyncFlush: w.asyncFlush, AsyncSlaves: &w.asyncSlaves, MayFound: n.id == 0,
		Self: replica.Member{BrokerID: int64(n.id), Address: fmt.Sprint(n.id), PeerAddress: fmt.Sprint(n.id)},
		Send: func(to replica.Member, e replica.Envelope) { w.post(n, to, e) },
		Now:  func() time.Time { return w.now.Add(n.skew) }, Log: slog.New(slog.DiscardHandler),
	}
	if os.Getenv("SIM_LOG") != "" {
		n.config.Log = slog.New(slog.NewTextHandler(w.t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", n.id)
	}
	w.nodes = append(w.nodes, n)
}

func (w *world) isAwake(n *node) bool { return n.replica != nil && w.turn >= n.idleUntil }

// step lets a node do what it has to: start, join or work.
func (w *world) step(n *node) {
	n.config.Disk = n.disk
	switch {
	case w.turn < n.idleUntil:
	case n.replica != nil:
		if w.check(n, n.replica.Step()); n.justOpened && n.replica != nil {
			w.checkPastItsBase(n)
		}
		n.justOpened = false
	case n.outcast != nil:
		w.join(n)
	default:
		var err error
		n.replica, err = replica.Open(n.config)
		w.check(n, err)
		n.config.MayFound = n.config.MayFound && n.replica == nil
		n.justOpened = true
	}
}

// A broker that has applied nothing after its base would offer joiners a log with no segment to go on from.
func (w *world) checkPastItsBase(n *node) {
	base, err := vfs.ReadFile(n.disk, storeDir+"/commitlog/base")
	if err == nil && n != w.damaged && n.replica.State().End() <= int64(binary.LittleEndian.Uint64(base[4:])) {
		w.t.Fatalf("node %d has started, and has not got past its base", n.id)
	}
}

// check deals with what a node's replica returned, as its process would.
func (w *world) check(n *node, err error) {
	w.t.Helper()
	if err == nil {
		return
	}
	why, isOutcast := errors.AsType[*replica.Outcast](err)
	_, isDamage := errors.AsType[*commitlog.CorruptionError](err)
	switch n.replica, n.outcast = nil, nil; {
	case errors.Is(err, simdisk.ErrPowerCut):
		w.powerFails(n)
	case errors.Is(err, replica.ErrEmpty):
		n.outcast = &replica.Outcast{}
	case isDamage && w.damaged == n:
		n.outcast = &replica.Outcast{Damaged: true}
	case isOutcast:
		n.outcast = why
		w.stats["outcasts"]++
	default:
		w.t.Fatalf("node %d: %v", n.id, err)
	}
	if n.outcast != nil {
		n.application = replica.NewApplication(n.config, *n.outcast)
	}
}

// powerFails ends a process whose disk has stopped taking writes. Sometimes that
// was only a full disk, and what it had not synced is still there to be lost later.
func (w *world) powerFails(n *node) {
	if n.disk.CutPowerAfter(-1); w.random.IntN(4) > 0 {
		n.disk = n.disk.Reboot(w.random)
	}
	w.stats["power cuts"]++
	w.kill(n)
	if !w.calm && w.random.IntN(4) == 0 { // and again while it recovers
		n.disk.CutPowerAfter(w.random.IntN(25))
	}
}

func (w *world) kill(n *node) {
	n.replica, n.outcast, n.idleUntil = nil, nil, w.turn
	if len(w.nodes) > 1 {
		n.idleUntil += w.random.IntN(1 << w.random.IntN(11))
	}
}

var errCopyFailed = errors.New("the copy was cut off")

func (w *world) join(n *node) {
	source := w.nodes[w.random.IntN(len(w.nodes))]
	if !w.isAwake(source) || source.side != n.side || source.replica.Status().Epoch() < w.latestEpoch() {
		return
	}
	admission, err := source.replica.Admit(n.application)
	if errors.Is(err, replica.ErrRefused) {
		w.t.Fatalf("node %d: %v", n.id, err)
	} else if err != nil {
		return
	}
	if n.outcast.Straggler.ID != 0 {
		w.stats["stragglers"]++
	}
	n.replica, err = replica.Join(n.config, *n.outcast, n.application, admission, func(name string, part commitlog.Extent) ([]byte, error) {
		if !w.calm && w.random.IntN(100) == 0 {
			return nil, errCopyFailed
		}
		return source.replica.ReadFile(name, part)
	})
	if !errors.Is(err, errCopyFailed) {
		n.outcast = nil
		w.check(n, err)
		w.stats["joins"]++
	}
}

// spreadEpochs does as the NameServers do. Nothing else tells two brokers that have each been promoted which of them must yield.
func (w *world) spreadEpochs() {
	for _, from := range w.nodes {
		for _, to := range w.nodes {
			if from.replica != nil && to.replica != nil && from.replica.Status().Epoch() > to.replica.Status().Epoch() {
				status := from.replica.Status()
				to.replica.HearOf(status.Group, status.Epoch(), status.Self)
			}
		}
	}
}

// latestEpoch is what the NameServers would tell a joiner.
func (w *world) latestEpoch() int64 {
	for _, n := range w.nodes {
		if n.replica != nil {
			w.epoch = max(w.epoch, n.replica.Status().Epoch())
		}
	}
	return w.epoch
}
