// Package peer carries calls between the brokers of one group, over Kitex. It does not look into what they say.
package peer

//go:generate go tool kitex -module github.com/escrowmq/escrowmq -thrift no_default_serdes -thrift no_processor peer.thrift

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/cloudwego/kitex/pkg/klog"
	"github.com/cloudwego/kitex/pkg/remote/trans/gonet"
	"github.com/cloudwego/kitex/pkg/stats"
	"github.com/cloudwego/kitex/server"

	"github.com/escrowmq/escrowmq/internal/peer/kitex_gen/wire"
	service "github.com/escrowmq/escrowmq/internal/peer/kitex_gen/wire/peer"
)

// Kitex's own log would repeat, for every call, what callers report once.
func init() { klog.SetOutput(io.Discard) }

// Group names a broker group. Calls from any other are refused.
type Group = wire.Caller

// Refusal is a peer's answer that it will not do something.
type Refusal = wire.Refusal

// Handler is what a broker does for its peers. Its methods are called concurrently.
type Handler interface {
	Deliver(envelopes [][]byte) error
	Join(application []byte) ([]byte, error)
	Read(name string, offset int64, size int) ([]byte, error)
}

// Serve answers the peers that connect to listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, group Group, handler Handler) error {
	exit := make(chan error, 1)
	defer context.AfterFunc(ctx, func() { exit <- nil })()
	tracked := &trackingListener{Listener: listener}
	defer tracked.closeAll()
	err := service.NewServer(&gate{group: group, handler: handler},
		server.WithListener(tracked),
		server.WithTransServerFactory(gonet.NewTransServerFactory()),
		server.WithTransHandlerFactory(gonet.NewSvrTransHandlerFactory()),
		server.WithExitSignal(func() <-chan error { return exit }),
		server.WithExitWaitTime(time.Millisecond),
		server.WithStatsLevel(stats.LevelDisabled),
	).Run()
	if ctx.Err() != nil { // Kitex complains of the connections that it did not wait for.
		return nil
	}
	return err
}

// gate is the one way in for every call.
type gate struct {
	group   Group
	handler Handler
}

func (g *gate) pass(caller *Group, do func() ([]byte, error)) ([]byte, error) {
	if caller == nil || *caller != g.group {
		return nil, &Refusal{Final: true, Reason: fmt.Sprintf("this is %s of the cluster %s, not %s of the cluster %s",
			g.group.BrokerName, g.group.Cluster, caller.GetBrokerName(), caller.GetCluster())}
	}
	answer, err := do()
	if _, isRefusal := errors.AsType[*Refusal](err); err != nil && !isRefusal {
		return nil, &Refusal{Reason: err.Error()}
	}
	return answer, err
}

func (g *gate) Deliver(_ context.Context, caller *Group, envelopes [][]byte) error {
	_, err := g.pass(caller, func() ([]byte, error) { return nil, g.handler.Deliver(envelopes) })
	return err
}

func (g *gate) Join(_ context.Context, caller *Group, application []byte) ([]byte, error) {
	return g.pass(caller, func() ([]byte, error) { return g.handler.Join(application) })
}

func (g *gate) Read(_ context.Context, caller *Group, name string, offset int64, size int32) ([]byte, error) {
	return g.pass(caller, func() ([]byte, error) { return g.handler.Read(name, offset, int(size)) })
}

// trackingListener remembers its connections, since Kitex leaves them serving when it stops.
type trackingListener struct {
	net.Listener
	open sync.Map
}

type trackedConn struct {
	net.Conn
	listener *trackingListener
}

func (l *trackingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Store(conn, nil)
	return trackedConn{conn, l}, nil
}

func (c trackedConn) Close() error {
	c.listener.open.Delete(c.Conn)
	return c.Conn.Close()
}

func (l *trackingListener) closeAll() {
	_ = l.Close() // Kitex may have.
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close()
	}
}
