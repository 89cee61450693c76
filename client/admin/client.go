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
	"crypto/tls"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// The defaults of Config.
const (
	DefaultCluster = "DefaultCluster"
	DefaultTimeout = 10 * time.Second
)

// Credentials are an account's AccessKey and SecretKey.
type Credentials = auth.Credentials

// Config says how to reach a cluster.
type Config struct {
	// NameServers are host:port addresses, tried in this order. There must be at least one.
	NameServers []string
	// Cluster is the brokers' brokerClusterName. Operations on a topic that exists do not need it.
	Cluster string
	// Credentials sign each request, for a cluster that has accounts. Most operations need an administrator's.
	Credentials Credentials
	// TLS, if it is set, encrypts each connection. The zero tls.Config checks servers against the system's authorities.
	TLS *tls.Config
	// Timeout bounds each request, connecting included. An operation's context bounds them all.
	Timeout time.Duration
	// Operator names the person behind each request, for brokers' logs and messages' stories. By default it is "admin".
	Operator string
	// LeftOut, if it is set, is told of each broker group of RocketMQ that an operation on the whole cluster passes by.
	LeftOut func(brokerName string)
}

// Client is safe for concurrent use. It keeps no connections or routes, so it needs no closing.
type Client struct {
	config Config
	dialer remoting.Dialer
}

// New returns a Client without contacting anything.
func New(config Config) (*Client, error) {
	if len(config.NameServers) == 0 {
		return nil, errors.New("the address of a NameServer is needed")
	}
	config.NameServers = slices.Clone(config.NameServers)
	config.Cluster, config.Timeout = cmp.Or(config.Cluster, DefaultCluster), cmp.Or(config.Timeout, DefaultTimeout)
	config.Operator = cmp.Or(config.Operator, "admin")
	return &Client{config, config.Credentials.Dialer(config.TLS)}, config.Credentials.Check()
}

// Beside returns a Client that reaches the cluster as one of the SDK's does.
func Beside(mq *client.Client) (*Client, error) {
	config := mq.Config()
	return New(Config{NameServers: config.NameServers, Credentials: config.Credentials, TLS: config.TLS})
}

// Config returns the Client's settings, with the defaults filled in.
func (c *Client) Config() Config { return c.config }

func (c *Client) dial(ctx context.Context, address string) (*remoting.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	return c.dialer.Dial(ctx, address)
}

// callOn sends a request that the server may hold for a while, and returns the reply whatever that says.
func (c *Client) callOn(ctx context.Context, conn *remoting.Conn, held time.Duration, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout+held)
	defer cancel()
	named := *request
	named.Fields = append(slices.Clip(named.Fields), remoting.Text(protocol.OperatorField, c.config.Operator))
	return conn.Call(ctx, &named)
}

// exchange sends a request that must succeed, on a connection of its own.
func (c *Client) exchange(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	conn, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() {
		conn.Close()
		<-conn.Done()
	}()
	reply, err := c.callOn(ctx, conn, 0, request)
	if err != nil {
		return nil, err
	}
	return reply, protocol.Refusal(reply)
}

// call is exchange, and reads the reply's body into answer unless that is nil.
func (c *Client) call(ctx context.Context, address string, request *remoting.Command, answer any) error {
	reply, err := c.exchange(ctx, address, request)
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(reply.Body, answer)
}

// ask is call for EscrowMQ's own requests, which have JSON bodies.
func (c *Client) ask(ctx context.Context, m Master, code int32, body, answer any) error {
	return c.call(ctx, m.Address, remoting.NewRequest(code, protocol.EncodeBody(body)), answer)
}

// askOne is ask, failing as onEach does.
func (c *Client) askOne(ctx context.Context, m Master, code int32, body, answer any) error {
	return on(m, func(m Master) error { return c.ask(ctx, m, code, body, answer) })
}

// mastersOf returns the masters that may have a topic or, if that is empty, all.
func (c *Client) mastersOf(ctx context.Context, topic string) ([]Master, error) {
	if topic == "" {
		return c.clusterMasters(ctx)
	}
	return c.MastersOrMissing(ctx, topic)
}

// on is onEach for one master.
func on(m Master, do func(Master) error) error {
	_, err := onEach([]Master{m}, do)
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
