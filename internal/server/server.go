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
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/nameserver"
)

// RunNameServer runs a NameServer until ctx ends.
func RunNameServer(ctx context.Context, settings config.Listener, log *slog.Logger) error {
	listener, err := settings.Listen()
	if err != nil {
		return err
	}
	routes := nameserver.New(log)
	defer time.AfterFunc(nameserver.WarmUp, routes.Open).Stop()
	log.Info("ready", "nameserver", listener.Addr().String())
	routes.Serve(ctx, listener)
	log.Info("stopped")
	return nil
}

// RunBroker runs a broker until ctx ends or its disk fails.
func RunBroker(ctx context.Context, settings config.Broker, log *slog.Logger) error {
	defer tendHeap()()
	return runBroker(ctx, broker.Options{Config: settings, Now: time.Now, Log: log}, func(address string) {
		log.Info("ready", "broker", address, "brokerName", settings.Name, "brokerId", settings.ID, "store", settings.StoreDir)
	})
}

// RunBoth runs a NameServer and a broker that registers with it, until ctx ends or the disk fails.
func RunBoth(ctx context.Context, nameServer config.Listener, settings config.Broker, log *slog.Logger) error {
	defer tendHeap()()
	return RunEmbedded(ctx, nameServer, broker.Options{Config: settings, Now: time.Now, Log: log}, func(address, brokerAddress string) {
		log.Info("ready", "nameserver", address, "broker", brokerAddress, "store", settings.StoreDir,
			"hint", "point clients at the NameServer")
	})
}

// RunEmbedded is RunBoth in a process that is somebody else's. It fills in the options' Alone, Disk and Ready.
func RunEmbedded(ctx context.Context, nameServer config.Listener, options broker.Options, ready func(address, brokerAddress string)) error {
	listener, err := nameServer.Listen()
	if err != nil {
		return err
	}
	// The NameServer outlives the broker, which unregisters as it stops.
	var running sync.WaitGroup
	defer running.Wait()
	routing, stopRouting := context.WithCancel(context.Background())
	defer stopRouting()
	routes := nameserver.New(options.Log)
	running.Go(func() { routes.Serve(routing, listener) })

	address := listener.Addr().String()
	options.Config.NameServers, options.Alone = []string{address}, true
	return runBroker(ctx, options, func(brokerAddress string) {
		routes.Open()
		ready(address, brokerAddress)
	})
}

func runBroker(ctx context.Context, options broker.Options, ready func(address string)) (err error) {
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
	options.Disk, options.Ready = vfs.OS, func() { ready(settings.Address()) }
	if err = broker.Run(ctx, options); err == nil {
		options.Log.Info("stopped")
	}
	return err
}
