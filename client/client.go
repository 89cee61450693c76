// Package client is EscrowMQ's own Go SDK.
//
// A [Client] knows where the cluster is. From it come a [Producer], which sends; a [Transactor], which sends half
// messages and answers for them; and [Client.Consume], which runs a handler. Package sqltx ties transactions to MySQL.
//
// Everything here is safe for concurrent use, and calls that are made together share requests. Each call goes on trying
// through a restart or a change of master until its context ends, or for [DefaultPatience] if that has no deadline.
// Its own repeats never store a message twice. When a write fails, its error is [ErrNotStored] or [ErrUnknown].
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// DefaultPatience is how long a call goes on trying if its context has no deadline.
	DefaultPatience = 30 * time.Second
	// DefaultCompressFrom is the length from which a body is compressed.
	DefaultCompressFrom = 4096
)

// Credentials are an account's AccessKey and SecretKey.
type Credentials = auth.Credentials

// Config says how to reach a cluster.
type Config struct {
	// NameServers are host:port addresses, with names or numbers. There must be at least one.
	// Each may be a list, as NAMESRV_ADDR has it.
	NameServers []string
	// Credentials sign each request, for a cluster that has accounts.
	Credentials Credentials
	// TLS, if it is set, encrypts each connection. The zero tls.Config checks servers against the system's authorities.
	TLS *tls.Config
	// CompressFrom is the length from which a body goes in zlib, if that is shorter. A negative one means never.
	CompressFrom int
	// Log is told of failures that no call returns. By default it is slog.Default().
	Log *slog.Logger

	// Inject, if set, adds the trace context of a send to its message's properties, and Extract gives that to
	// the handler. With OpenTelemetry, they wrap the properties in a propagation.MapCarrier.
	Inject  func(ctx context.Context, properties map[string]string)
	Extract func(ctx context.Context, properties map[string]string) context.Context
}

// Client finds a cluster's brokers. It keeps no connections, so it needs no closing.
type Client struct {
	config    Config
	dialer    remoting.Dialer
	preferred atomic.Int32 // the NameServer that answered last
	lookups   singleflight.Group
	routes    sync.Map                          // of *route, by topic
	addresses atomic.Pointer[map[string]string] // by broker group
}

// New returns a Client without contacting anything.
func New(config Config) (_ *Client, err error) {
	if config.NameServers, err = protocol.ParseNameServers(strings.Join(config.NameServers, ";")); err != nil {
		return nil, err
	}
	config.CompressFrom, config.Log = cmp.Or(config.CompressFrom, DefaultCompressFrom), cmp.Or(config.Log, slog.Default())
	if err := config.Credentials.Check(); err != nil {
		return nil, err
	}
	c := &Client{config: config, dialer: config.Credentials.Dialer(config.TLS)}
	c.addresses.Store(&map[string]string{})
	return c, nil
}

// Config returns the Client's settings, with the defaults filled in.
func (c *Client) Config() Config { return c.config }

// newClientID returns the name of one producer or consumer, by which an operator can find its process.
func newClientID() string {
	host, _ := os.Hostname() // The rest is enough to tell it apart.
	return fmt.Sprintf("%s@%d#%s", host, os.Getpid(), rand.Text()[:8])
}

// withPatience bounds a context that has no deadline.
func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, has := ctx.Deadline(); has {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, DefaultPatience)
}

// backoff is the pause between tries. It stays short, since a new master takes over within a second.
type backoff struct{ last time.Duration }

// wait returns false if ctx ends first.
func (b *backoff) wait(ctx context.Context) bool {
	b.last = min(max(2*b.last, 5*time.Millisecond), 200*time.Millisecond)
	select {
	case <-time.After(b.last):
		return true
	case <-ctx.Done():
		return false
	}
}

// persist tries something until it succeeds or is refused for good, or ctx ends.
func persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	for pause := new(backoff); ; {
		err := try(ctx)
		if err == nil || isFinal(err) {
			return err
		}
		if !pause.wait(ctx) {
			return gaveUp(context.Cause(ctx), err)
		}
	}
}
