// Package broker answers clients' requests, and runs the master's loops.
//
// A node (node.go) is one member of a broker group. It follows its replica's status (role.go): as
// the master it runs a Broker, as a slave it forwards, and with no master it runs one that only reads.
//
// rules.go maps each request code to its handler, and each family of requests and each loop
// has a file. A handler checks its request and submits a record to the replica; the reply goes
// out when that record has been applied. Nothing that must last is kept anywhere but in the log.
package broker

import (
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/metrics"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/nameserver"
)

// settlingTime is how long a new master gives the others to introduce their clients, before it
// tells consumers who is in their group. Told of half a group, they would take each other's queues.
const settlingTime = 300 * time.Millisecond

// Broker serves a node's clients for one spell: a term as the master, or a time without one.
// All that it holds is lost with it, and built again from the state and from what clients say.
type Broker struct {
	config    config.Broker
	now       func() time.Time
	log       *slog.Logger
	hooks     Hooks
	guard     *auth.Guard
	metrics   *metrics.Broker
	storeHost netip.AddrPort
	stamp     message.Properties // what is added to every message
	replica   *replica.Replica
	state     *state.State
	registrar *nameserver.Registrar

	isMaster  bool
	settledAt time.Time
	stopping  atomic.Bool
	stopLoops func()

	sessions      *session.Registry
	readers       scratchPool[*reader]
	drafts        scratchPool[*draft]
	checks        checks
	held          heldPulls
	offsets       recentOffsets
	leases        leases
	popTurns      sync.Map // of *popTurns, by groupTopic
	neighbours    neighbours
	subscriptions loggedSubscriptions
	timerAdded    nudge
	handoffAdded  nudge
	disk          diskSpace
	crowding      crowding
	reviewing     sync.Mutex

	rates        rates
	stills       stills
	history      history
	lastSendAt   atomic.Int64
	filterErrors sync.Map // of *atomic.Int64, by group
}

func newBroker(n *node, isMaster bool) *Broker {
	b := &Broker{
		config: n.Config, now: n.Now, log: n.Log, hooks: n.Hooks, guard: n.Guard, metrics: n.Metrics, storeHost: n.storeHost, stamp: stampFor(n.Config.Cluster),
		replica: n.replica, state: n.state, registrar: n.registrar, isMaster: isMaster,
		timerAdded: make(nudge, 1), handoffAdded: make(nudge, 1),
	}
	if len(n.replica.Status().Members) > 1 {
		b.settledAt = time.Now().Add(settlingTime)
	}
	b.readers.New = func() any { return &reader{Reader: b.state.NewReader()} }
	b.drafts.New = func() any { return new(draft) }
	b.readers.maxBytes, b.drafts.maxBytes = n.port.BufferBytes/pooledShare, n.port.BufferBytes/pooledShare
	b.sessions = session.NewRegistry(membershipWatcher{b}, b.now, b.state.Consumers())
	b.sessions.Reads.Limit = int64(b.config.Limits.HeldPulls)
	b.checks.start(b.config, b.state, b.mayCheckWith)
	b.offsets.start(b.state)
	b.leases.start(b.state.Leases())
	b.rates.turn()
	b.stills.turn()
	b.history.at = time.Now()
	b.lastSendAt.Store(b.now().UnixMilli())
	b.disk.fs = n.cushion
	b.watchDisk()
	b.countHeld()
	return b
}

func (b *Broker) start() {
	loops := []loop{every(session.SweepInterval, b.sessions.Sweep), every(rateWindow, b.rates.turn)}
	if b.isMaster {
		loops = append(loops,
			everyOrWhen(checkTick, b.checks.nudge, b.sendChecks),
			b.timerLoop, b.handoffLoop, b.retentionLoop,
			every(diskTick, b.watchDisk), b.slaveDiskLoop,
			every(popTurnsLife, b.prunePopTurns),
			every(offsetInterval, b.logOffsets),
			every(leaseTick, b.endLeases),
			every(protocol.SampleInterval, b.sample),
			b.silentSlaveLoop, b.clockLoop,
		)
	}
	b.stopLoops = start(loops...)
}

// applied passes on what an entry did.
func (b *Broker) applied(effects *state.Effects) {
	b.checks.follow(effects.Halves)
	b.count(effects)
	b.countHeld()
	b.timersAdded(effects.FirstDue)
	if effects.Handoffs {
		b.handoffAdded.send()
	}
	for _, queue := range effects.Grown {
		b.held.wake(queue)
	}
}

// beginToStop is for a process that is ending with nobody to hand over to. A stock Go client never learns
// that a call's connection has closed, so from now on all that is asked is answered at once.
func (b *Broker) beginToStop() {
	b.stopping.Store(true)
	b.held.close(errStopping)
}

// stop is called after the last request. It returns when all that was submitted has been applied, or has failed.
func (b *Broker) stop() {
	b.stopping.Store(true)
	b.held.close(nil)
	b.stopLoops()
	b.logOffsets()
	_ = b.replica.Flush() // Writers hear of their own failures.
	b.sessions.End()
	b.neighbours.close()
}
