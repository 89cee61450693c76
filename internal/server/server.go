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
	return runBroker(ctx, settings, false, log, func(address string) {
		log.Info("ready", "broker", address, "brokerName", settings.Name, "brokerId", settings.ID, "store", settings.StoreDir)
	})
}

// RunBoth runs a NameServer and a broker that registers with it, until ctx ends or the disk fails.
func RunBoth(ctx context.Context, nameServer config.Listener, settings config.Broker, log *slog.Logger) error {
	listener, err := nameServer.Listen()
	if err != nil {
		return err
	}
	// The NameServer outlives the broker, which unregisters as it stops.
	var running sync.WaitGroup
	defer running.Wait()
	routing, stopRouting := context.WithCancel(context.Background())
	defer stopRouting()
	routes := nameserver.New(log)
	running.Go(func() { routes.Serve(routing, listener) })

	address := listener.Addr().String()
	settings.NameServers = []string{address}
	return runBroker(ctx, settings, true, log, func(brokerAddress string) {
		routes.Open()
		log.Info("ready", "nameserver", address, "broker", brokerAddress, "store", settings.StoreDir,
			"hint", "point clients at the NameServer")
	})
}

func runBroker(ctx context.Context, settings config.Broker, alone bool, log *slog.Logger, ready func(address string)) (err error) {
	if err := cmp.Or(settings.Listener.FixPort(), settings.PeerListener.FixPort()); err != nil {
		return err
	}
	release, err := claimStore(settings.StoreDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()
	defer tendHeap()()

	if settings.AsyncFlush {
		log.Warn("flushDiskType is ASYNC_FLUSH: a power cut can lose the last acknowledged writes. " +
			"It is honoured only while this broker is its group's only voter; otherwise every write is synced")
	}
	err = broker.Run(ctx, broker.Options{
		Config: settings, Alone: alone, Disk: vfs.OS, Now: time.Now, Log: log, Ready: func() { ready(settings.Address()) },
	})
	if err == nil {
		log.Info("stopped")
	}
	return err
}
