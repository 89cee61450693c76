package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// cluster is the running servers of one system in one setup.
type cluster struct {
	setup      *setup
	rig        *rig.Rig
	servers    []*rig.Server
	brokers    []*rig.Server
	options    bench.Options // with which to reach them
	readyAfter time.Duration // from nothing until the master was in the routes
	warm       bool          // whether it has served a load
}

func startCluster(ctx context.Context, system *system, setup *setup, options bench.Options, dir string) (*cluster, error) {
	r, err := rig.New(dir)
	if err != nil {
		return nil, err
	}
	c := &cluster{setup: setup, rig: r, options: options}
	if setup.prepare != nil {
		err = setup.prepare(r, &c.options)
	}
	if err == nil {
		err = c.start(ctx, setup.start[system])
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context, start starter) (err error) {
	began := time.Now()
	if c.servers, err = start(ctx, c.rig, c.options); err != nil {
		return err
	}
	c.options.NameServers = []string{c.servers[0].NameServerAddr}
	c.brokers = slices.DeleteFunc(slices.Clone(c.servers), func(s *rig.Server) bool { return s.BrokerAddr == "" })
	err = c.awaitRoute(ctx)
	c.readyAfter = time.Since(began)
	return errors.Join(err, c.checkGuarded(ctx))
}

// checkGuarded sees to it that a broker which is given signatures also wants them.
func (c *cluster) checkGuarded(ctx context.Context) error {
	if c.options.Credentials.AccessKey == "" {
		return nil
	}
	_, err := rig.Ask[any](ctx, c.brokers[0].BrokerAddr, remoting.NewRequest(protocol.RuntimeStats, nil))
	if err == nil || protocol.AsRefusal(err).Code != protocol.NoPermission {
		return errors.Join(errors.New("an unsigned request was not kept out"), err)
	}
	return nil
}

// awaitRoute waits until the master is in the routes.
func (c *cluster) awaitRoute(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) error {
		return rig.InRoute(ctx, c.options.NameServers[0], protocol.AutoCreateTopic, c.brokers[0].BrokerAddr)
	})
}

// stop ends the servers with SIGTERM, so that they can write their profiles, and removes the stores.
func (c *cluster) stop() error {
	failures := []error{signalEach(c.servers, syscall.SIGCONT)}
	for _, server := range slices.Backward(c.servers) {
		failures = append(failures, server.Stop())
	}
	return errors.Join(append(failures, c.rig.Close())...)
}

// freeze suspends the brokers until a moment.
func (c *cluster) freeze(ctx context.Context, until time.Time) error {
	err := signalEach(c.brokers, syscall.SIGSTOP)
	if err == nil {
		select {
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
		}
	}
	return errors.Join(err, signalEach(c.brokers, syscall.SIGCONT), ctx.Err())
}

func signalEach(servers []*rig.Server, signal syscall.Signal) error {
	var failures []error
	for _, server := range servers {
		failures = append(failures, server.Signal(signal))
	}
	return errors.Join(failures...)
}

// storeBytes returns about how much the brokers' files take.
func (c *cluster) storeBytes() (total int64) {
	for _, broker := range c.brokers {
		// Files come and go under a running broker, and one that is missed does not matter.
		_ = filepath.Walk(broker.StoreDir, func(_ string, info fs.FileInfo, _ error) error {
			if info != nil {
				total += info.Size()
			}
			return nil
		})
	}
	return total
}
