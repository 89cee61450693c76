// Package broker answers clients' requests, and runs the master's loops.
//
// gate.go maps each request code to its handler, and each family of requests and each loop
// has a file. A handler checks its request and submits a record to the replica; the reply goes
// out when that record has been applied. Nothing that must last is kept anywhere but in the log.
package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/nameserver"
)

// Options are a broker's settings, and its ways to the world.
type Options struct {
	Config config.Broker
	// Listen is called once the store is open. Before that, clients are better refused than kept waiting.
	Listen func() (net.Listener, error)
	Disk   vfs.FS
	Now    func() time.Time
	Log    *slog.Logger
}

// Broker is one broker.
type Broker struct {
	config    config.Broker
	listener  net.Listener
	now       func() time.Time
	log       *slog.Logger
	address   string             // as routes give it
	storeHost netip.AddrPort     // as message ids give it
	stamp     message.Properties // what is added to every message
	stopping  atomic.Bool

	replica   *replica.Replica
	state     *state.State
	sessions  *session.Registry
	registrar *nameserver.Registrar
	readers   sync.Pool // of *reader

	checks        checks
	held          heldPulls
	offsets       recentOffsets
	subscriptions loggedSubscriptions

	timerAdded   nudge
	handoffAdded nudge
	disk         diskSpace

	tasks             sync.WaitGroup // short-lived goroutines
	reviewing         sync.Mutex
	contraryDecisions atomic.Int64
	filterErrors      sync.Map // of *atomic.Int64, by group
}

// Open opens the store and the port. The caller must then call Run, which closes them.
func Open(options Options) (_ *Broker, err error) {
	b := &Broker{config: options.Config, now: options.Now, log: options.Log, stamp: stampFor(options.Config.Cluster)}
	// The stock Go client reads no message id but one with an IPv4 address.
	host, err := net.ResolveIPAddr("ip4", b.config.AdvertisedHost)
	if err != nil {
		return nil, fmt.Errorf("brokerIP1 must be an IPv4 address, or a name that has one: %w", err)
	}
	b.replica, err = replica.Open(replica.Config{
		Disk: options.Disk, Dir: b.config.StoreDir, SegmentBytes: b.config.SegmentBytes,
		AsyncFlush: b.config.AsyncFlush, Now: b.now, Log: b.log,
	})
	if err != nil {
		return nil, err
	}
	if b.listener, err = options.Listen(); err != nil {
		return nil, errors.Join(err, b.replica.Close())
	}
	port := b.listener.Addr().(*net.TCPAddr).Port
	b.address = net.JoinHostPort(b.config.AdvertisedHost, strconv.Itoa(port))
	b.storeHost = netip.AddrPortFrom(netip.AddrFrom4([4]byte(host.IP.To4())), uint16(port))

	b.state = b.replica.State()
	b.readers.New = func() any { return &reader{Reader: b.state.NewReader()} }
	b.sessions = session.NewRegistry(membershipWatcher{b}, b.now, b.state.Consumers())
	b.checks.start(b.config, b.state)
	b.timerAdded, b.handoffAdded = make(nudge, 1), make(nudge, 1)
	b.disk.fs = options.Disk
	b.watchDisk()
	b.replica.Observe(b.applied)

	self := protocol.BrokerInfo{Cluster: b.config.Cluster, Name: b.config.Name, Address: b.address}
	if b.config.AutoCreateTopics {
		self.AutoCreateQueues = b.config.AutoCreateQueues
	}
	b.registrar = nameserver.NewRegistrar(b.config.NameServers, self, b.state, b.log)
	return b, nil
}

// Address returns where clients reach the broker.
func (b *Broker) Address() string { return b.address }

// applied passes on what an entry did.
func (b *Broker) applied(effects *state.Effects) {
	b.checks.follow(effects.Halves)
	b.timersAdded(effects.FirstDue)
	if effects.Handoffs {
		b.handoffAdded.send()
	}
	for _, queue := range effects.Grown {
		b.held.wake(queue)
	}
}

// Run serves until ctx ends or the disk fails, and then stops in good order. It calls ready
// once the NameServers that can be reached have the broker's routes.
func (b *Broker) Run(ctx context.Context, ready func()) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	var failure error
	stopWriting := start(func(ctx context.Context) {
		failure = b.replica.Run(ctx)
		fail()
	})
	stopLoops := start(
		everyOrWhen(checkTick, b.checks.nudge, b.sendChecks),
		b.timerLoop, b.handoffLoop, b.retentionLoop,
		every(diskTick, b.watchDisk),
		every(offsetInterval, b.logOffsets),
		every(session.SweepInterval, b.sessions.Sweep),
	)
	stopServing := start(func(ctx context.Context) { remoting.Serve(ctx, b.listener, b.log, b.serve) })
	unregister := start(b.registrar.Run)
	refusal := b.registrar.WaitUntilTried(ctx)
	if refusal == nil && ctx.Err() == nil {
		ready()
		<-ctx.Done()
	}

	// A stock Go client never learns that a call's connection has closed. So everything
	// that was asked is answered first: new requests, held pulls and writes under way.
	b.stopping.Store(true)
	unregister()
	b.held.dismiss(errStopping)
	stopServing()
	stopLoops()
	b.logOffsets()
	_ = b.replica.Flush() // If it fails, so does Run.
	stopWriting()
	b.tasks.Wait()
	return errors.Join(refusal, failure, b.replica.Close())
}
