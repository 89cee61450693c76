// Package server wires brokers and NameServers to the real world: ports, folders and the clock.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/broker"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/metrics"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/nameserver"
)

// Addresses say where a server that is ready can be reached.
type Addresses struct {
	NameServer, Broker string
	Console            string // a URL, or empty
}

// guarded runs a server with a Guard that follows its files.
func guarded(ctx context.Context, settings auth.Settings, log *slog.Logger, run func(*auth.Guard) error) error {
	guard, err := auth.NewGuard(settings, log)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { guard.Watch(ctx) })
	return run(guard)
}

// RunNameServer runs a NameServer until ctx ends.
func RunNameServer(ctx context.Context, settings config.NameServer, log *slog.Logger) error {
	settings.Capacity.Fit(maxMemory(), maxFiles())
	limitHeap(settings.Capacity)
	return guarded(ctx, settings.Security.Settings, log, func(guard *auth.Guard) error {
		listener, err := settings.Listener.Listen()
		if err != nil {
			return err
		}
		routes := nameserver.New(guard, log)
		routes.Limits = settings.Capacity.Port()
		defer time.AfterFunc(nameserver.WarmUp, routes.Open).Stop()
		log.Info("ready", "nameserver", listener.Addr().String(), "accounts", settings.Security.AccountsFile)
		routes.Serve(ctx, listener)
		log.Info("stopped")
		return nil
	})
}

// RunBroker runs a broker until ctx ends or its disk fails.
func RunBroker(ctx context.Context, settings config.Broker, log *slog.Logger) error {
	settings.Fit(maxMemory(), maxFiles())
	defer tendHeap(settings.Capacity)()
	return guarded(ctx, settings.Security.Settings, log, func(guard *auth.Guard) error {
		return runBroker(ctx, broker.Options{Config: settings, Guard: guard, Now: time.Now, Log: log}, func(at Addresses) {
			log.Info("ready", "broker", at.Broker, "console", at.Console, "brokerName", settings.Name, "brokerId", settings.ID,
				"store", settings.StoreDir, "accounts", settings.Security.AccountsFile)
		})
	})
}

// RunBoth runs a NameServer and a broker that registers with it, until ctx ends or the disk fails.
func RunBoth(ctx context.Context, nameServer config.Listener, settings config.Broker, log *slog.Logger) error {
	settings.Fit(maxMemory(), maxFiles())
	defer tendHeap(settings.Capacity)()
	return RunEmbedded(ctx, nameServer, broker.Options{Config: settings, Now: time.Now, Log: log}, func(at Addresses) {
		log.Info("ready", "nameserver", at.NameServer, "broker", at.Broker, "console", at.Console, "store", settings.StoreDir,
			"accounts", settings.Security.AccountsFile, "hint", "point clients at the NameServer")
	})
}

// RunEmbedded is RunBoth in a process that is somebody else's. It fills in the options' Alone, Disk, Guard, Metrics and Ready.
func RunEmbedded(ctx context.Context, nameServer config.Listener, options broker.Options, ready func(Addresses)) error {
	options.Config.Security.Alone = true
	options.Config.Fit(maxMemory(), maxFiles())
	return guarded(ctx, options.Config.Security.Settings, options.Log, func(guard *auth.Guard) error {
		options.Guard = guard
		return runBoth(ctx, nameServer, options, ready)
	})
}

func runBoth(ctx context.Context, nameServer config.Listener, options broker.Options, ready func(Addresses)) error {
	listener, err := nameServer.Listen()
	if err != nil {
		return err
	}
	// The NameServer outlives the broker, which unregisters as it stops.
	var running sync.WaitGroup
	defer running.Wait()
	routing, stopRouting := context.WithCancel(context.Background())
	defer stopRouting()
	routes := nameserver.New(options.Guard, options.Log)
	routes.Limits = options.Config.Capacity.Port()
	running.Go(func() { routes.Serve(routing, listener) })

	address := listener.Addr().String()
	options.Config.NameServers, options.Alone = []string{address}, true
	return runBroker(ctx, options, func(at Addresses) {
		routes.Open()
		at.NameServer = address
		ready(at)
	})
}

func runBroker(ctx context.Context, options broker.Options, ready func(Addresses)) (err error) {
	settings := &options.Config
	if err := cmp.Or(settings.Listener.FixPort(), settings.PeerListener.FixPort()); err != nil {
		return err
	}
	release, err := claimStore(settings.StoreDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()

	if settings.AsyncFlush {
		options.Log.Warn("flushDiskType is ASYNC_FLUSH: a power cut can lose the last acknowledged writes. " +
			"It is honoured only while this broker is its group's only voter; otherwise every write is synced")
	}
	options.Metrics = metrics.New(settings.Cluster, settings.Name, settings.ID)
	console, stopWeb, err := startWeb(settings, options.Guard, options.Metrics, options.Log)
	if err != nil {
		return err
	}
	defer stopWeb()
	options.Disk, options.Ready = cmp.Or(options.Disk, vfs.OS), func() { ready(Addresses{Broker: settings.Address(), Console: console}) }
	if err = broker.Run(ctx, options); err == nil {
		options.Log.Info("stopped")
	}
	return err
}
