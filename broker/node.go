package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/forward"
	"github.com/escrowmq/escrowmq/internal/metrics"
	"github.com/escrowmq/escrowmq/internal/peer"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/nameserver"
)

// Options are a broker's settings, and its ways to the world.
type Options struct {
	Config config.Broker // with no port 0, and after Fit
	// Alone says that the NameServer is in this process, so that an empty store need not ask it before founding a group.
	Alone bool
	Guard *auth.Guard
	Disk  vfs.FS
	Now   func() time.Time
	Log   *slog.Logger
	// Metrics count what happens, and are told where to find the broker's state.
	Metrics *metrics.Broker
	// Ready is called once, when the NameServers that can be reached know the broker.
	Ready func()
	Hooks Hooks
}

// Hooks let a test in the same process steer a broker. The zero Hooks do nothing.
type Hooks struct {
	// LosesDecision is asked about each commit or rollback. One that it picks is answered as if it had been stored.
	LosesDecision func() bool
	// ClockSteps signals that Now has jumped, so that what has fallen due need not wait to be noticed.
	ClockSteps <-chan struct{}
	// MaxPullWait ends pulls early. A stock consumer tells its offset with its next one, and otherwise only every 5 s.
	MaxPullWait time.Duration
}

// node is one member of a broker group, for as long as it has one log.
type node struct {
	Options
	self      replica.Member
	storeHost netip.AddrPort // as message ids give it
	cushion   *vfs.Cushion   // which is the Disk
	peers     *peer.Client
	badSource string // the broker whose log it last copied in vain

	replica   *replica.Replica
	state     *state.State
	post      *peer.Post
	registrar *nameserver.Registrar
	port      *remoting.Port
	board     *forward.Switchboard
	orders    chan func() // for the goroutine that follows the replica's status
	broker    atomic.Pointer[Broker]
	role      role
}

// Run runs a broker until ctx ends or its disk fails, and then stops in good order.
// If its log stops being of use to its group, it copies the group's and goes on.
func Run(ctx context.Context, options Options) error {
	options.Ready = sync.OnceFunc(options.Ready)
	for why := (*replica.Outcast)(nil); ; {
		n, err := newNode(options)
		if err != nil {
			return err
		}
		if err = n.open(ctx, why); err == nil {
			err = n.run(ctx)
		}
		n.post.Close()
		n.peers.Close()

		var isOutcast bool
		switch why, isOutcast = errors.AsType[*replica.Outcast](err); {
		case ctx.Err() != nil && (isOutcast || errors.Is(err, ctx.Err())):
			return nil
		case !isOutcast:
			return err
		case why.Removed:
			options.Log.Warn("this broker has been removed from its group; starting it again makes it rejoin")
			return nil
		}
		options.Log.Warn(why.Error())
	}
}

func newNode(options Options) (n *node, err error) {
	c := options.Config
	n = &node{Options: options, cushion: cushioned(options), orders: make(chan func())}
	n.Disk = n.cushion
	n.port = &remoting.Port{Limits: c.Capacity.Port(), Greet: n.Guard.Listen, Refuse: n.refuseConnection, Log: n.Log}
	n.self = replica.Member{
		BrokerID: c.ID, Address: c.Address(), PeerAddress: c.PeerAddress(),
	}
	// The stock Go client reads no message id but one with an IPv4 address.
	host, err := net.ResolveTCPAddr("tcp4", c.ClientAddress())
	if err != nil {
		return nil, fmt.Errorf("brokerIP1 and brokerGroupAddress must be IPv4 addresses, or names that have one: %w", err)
	}
	n.storeHost = netip.AddrPortFrom(host.AddrPort().Addr().Unmap(), uint16(host.Port))
	if n.peers, err = peer.NewClient(n.group(), n.Guard); err != nil {
		return nil, err
	}
	// Nothing is sent before the replica runs.
	n.post = peer.NewPost(n.peers, func(id uint64, closed bool) { n.replica.Post(func() { n.replica.Unreachable(id, closed) }) })
	return n, nil
}

func (n *node) group() peer.Group {
	return peer.Group{Cluster: n.Config.Cluster, BrokerName: n.Config.Name}
}

// run opens the ports only now. While the store was being opened, clients were better refused than kept waiting.
func (n *node) run(ctx context.Context) error {
	clients, err := n.Config.Listener.Listen()
	if err != nil {
		return errors.Join(err, n.replica.Close())
	}
	peers, err := n.Config.PeerListener.Listen()
	if err != nil {
		return errors.Join(fmt.Errorf("haListenPort: %w", err), clients.Close(), n.replica.Close())
	}
	n.state, n.board = n.replica.State(), forward.New(n.self.Address, n.Guard, n.treat)
	n.registrar = nameserver.NewRegistrar(n.Guard, n.Config.NameServers, n.info(), n.state, n.hearOfGroup, n.Log)
	n.replica.Observe(func(effects *state.Effects) {
		if b := n.broker.Load(); b != nil {
			b.applied(effects)
		}
		for _, name := range effects.Rerouted {
			go n.registrar.Announce(name)
		}
	})

	n.restoreCushion()
	defer start(every(diskTick, n.restoreCushion))()

	ctx, end := context.WithCancel(ctx)
	defer end()
	var failure, peerFailure error
	stopReplica := start(func(ctx context.Context) {
		failure = n.replica.Run(ctx)
		end()
	})
	stopPeers := start(func(ctx context.Context) {
		peerFailure = peer.Serve(ctx, n.Guard.ListenToServers(peers), n.group(), peerHandler{n})
		end()
	})
	stopClients := start(func(ctx context.Context) { n.port.Serve(ctx, clients, n.board.Serve) })
	unregister := start(n.registrar.Run)

	// A master that was replaced while it was away hears so from the NameServers, before it serves anybody.
	ending := n.registrar.WaitUntilTried(ctx)
	if ending == nil && n.replica.Do(func() error { return nil }) == nil && ctx.Err() == nil {
		n.followStatus()
		n.showRefusals()
		n.Metrics.Watch(watched{n})
		n.Ready()
		ending = n.supervise(ctx)
		n.Metrics.Watch(nil)
	}

	n.handOver()
	isRetiring := n.state.IsDraining()
	if !isRetiring {
		unregister()
	}
	n.board.BeginToStop()
	if b := n.broker.Load(); b != nil {
		b.beginToStop()
	}
	stopClients()
	n.retire()
	stopPeers()
	stopReplica()
	if isRetiring { // Only now can no late half come.
		farewell := n.info()
		farewell.Decided = n.state.Holdings().OpenHalves == 0
		n.registrar.Update(farewell)
		unregister()
	}
	return errors.Join(ending, failure, peerFailure, n.replica.Close())
}
