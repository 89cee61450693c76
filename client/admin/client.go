// Package admin looks after an EscrowMQ cluster: its brokers, topics, consumer groups, dead letters and timers.
//
// An operation asks the NameServers for the master of each broker group, and then asks every one
// of those. A master that fails does not keep the others from being asked: the operation returns
// what they did, beside an error that holds a *BrokerError for each failure. Repeating it is safe.
//
// A broker group that has dropped out of the routes fails with ErrNoMaster for as long as a NameServer
// remembers it, which is a day, unless it was draining when it left.
package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// The defaults of Config.
const (
	DefaultCluster = "DefaultCluster"
	DefaultTimeout = 10 * time.Second
)

// Config says how to reach a cluster.
type Config struct {
	// NameServers are host:port addresses, tried in this order. There must be at least one.
	NameServers []string
	// Cluster is the brokers' brokerClusterName. Operations on a topic that exists do not need it.
	Cluster string
	// Timeout bounds each request, connecting included. An operation's context bounds them all.
	Timeout time.Duration
}

// Client is safe for concurrent use. It keeps no connections or routes, so it needs no closing.
type Client struct{ config Config }

// New returns a Client without contacting anything.
func New(config Config) (*Client, error) {
	if len(config.NameServers) == 0 {
		return nil, errors.New("the address of a NameServer is needed")
	}
	config.NameServers = slices.Clone(config.NameServers)
	config.Cluster, config.Timeout = cmp.Or(config.Cluster, DefaultCluster), cmp.Or(config.Timeout, DefaultTimeout)
	return &Client{config}, nil
}

// call sends a request on a connection of its own, and reads the reply's body into answer unless that is nil.
func (c *Client) call(ctx context.Context, address string, request *remoting.Command, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	return protocol.AskOnce(ctx, address, request, answer)
}

// ask is call for EscrowMQ's own requests, which have JSON bodies.
func (c *Client) ask(ctx context.Context, m Master, code int32, body, answer any) error {
	return c.call(ctx, m.Address, remoting.NewRequest(code, protocol.EncodeBody(body)), answer)
}

// askOne is ask, failing as onEach does.
func (c *Client) askOne(ctx context.Context, m Master, code int32, body, answer any) error {
	_, err := onEach([]Master{m}, func(m Master) error { return c.ask(ctx, m, code, body, answer) })
	return err
}

// onEach does something on every master in turn, and returns the names of those where it succeeded.
func onEach(masters []Master, do func(Master) error) (done []string, err error) {
	var failures []error
	for _, m := range masters {
		err := ErrNoMaster
		if m.Address != "" {
			err = do(m)
		}
		if err == nil {
			done = append(done, m.Name)
		} else if !errors.Is(err, errSkipped) {
			failures = append(failures, &BrokerError{Broker: m.Name, Address: m.Address, Err: err})
		}
	}
	return done, errors.Join(failures...)
}
