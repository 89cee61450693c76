package remoting

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxTurningAway is how many connections past the limit are being told so at once. Any more are just closed.
	maxTurningAway  = 64
	warningInterval = 10 * time.Second
)

// Limits bound what the connections to a port can take. Zero stands for no limit.
type Limits struct {
	Connections int
	BufferBytes int64 // of frames that have not arrived in full, and of those that wait to be written
}

// Port serves connections within Limits.
type Port struct {
	Limits
	// Greet, if it is set, wraps the listener. The connections that it has yet to hand over count too.
	Greet func(net.Listener) net.Listener
	// Refuse, if it is set, may answer the first requests of a connection that is one too many.
	Refuse func(request *Command, to Responder, why error)
	Log    *slog.Logger

	budget            atomic.Pointer[budget]
	open, turningAway atomic.Int64
	refused, evicted  atomic.Int64
	warnings          rate.Sometimes
}

// Usage is how a Port stands.
type Usage struct {
	Limits
	Open, Buffered   int64
	Refused, Evicted int64 // connections so far: those past the limit, and those that sat on memory
}

// Usage may be called at any time.
func (p *Port) Usage() Usage {
	usage := Usage{Limits: p.Limits, Open: p.open.Load(), Refused: p.refused.Load(), Evicted: p.evicted.Load()}
	if b := p.budget.Load(); b != nil {
		usage.Buffered = b.used.Load()
	}
	return usage
}

// Serve is the function Serve, within the limits.
func (p *Port) Serve(ctx context.Context, listener net.Listener, service Service) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	served, stop := context.WithCancel(context.Background())
	defer stop()
	p.warnings.Interval = warningInterval
	if p.BufferBytes > 0 {
		p.budget.Store(newBudget(p.BufferBytes))
		helpers.Go(func() { p.sweep(served) })
	}
	if listener = (doorman{listener, p}); p.Greet != nil {
		listener = p.Greet(listener)
	}
	Serve(ctx, listener, p.Log, func(conn *Conn) (Handler, func()) {
		conn.join(p)
		return service(conn)
	})
}

func (p *Port) sweep(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.budget.Load().sweep()
		case <-ctx.Done():
			return
		}
	}
}

// closing counts and logs a connection that the limits do not allow.
func (p *Port) closing(count *atomic.Int64, socket net.Conn, why error) {
	soFar := count.Add(1)
	p.warnings.Do(func() {
		p.Log.Warn("closed a connection", "client", socket.RemoteAddr().String(), "error", why, "soFar", soFar)
	})
}

// doorman is a listener that keeps to its Port's number of connections.
type doorman struct {
	net.Listener
	port *Port
}

func (d doorman) Accept() (net.Conn, error) {
	for p := d.port; ; {
		socket, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if p.Connections == 0 || p.open.Load() < int64(p.Connections) {
			p.open.Add(1)
			limitUnsent(socket)
			return &counted{Conn: socket, open: &p.open}, nil
		}
		why := fmt.Errorf("the server has %d connections, which is the limit (maxConnections)", p.Connections)
		p.closing(&p.refused, socket, why)
		if p.Refuse == nil || p.turningAway.Load() >= maxTurningAway {
			_ = socket.Close()
			continue
		}
		p.turningAway.Add(1)
		go p.turnAway(socket, why)
	}
}

// turnAway refuses all that a connection asks in its first moments, since a stock Go client fails badly on a request that gets no answer.
func (p *Port) turnAway(socket net.Conn, why error) {
	defer p.turningAway.Add(-1)
	conn := NewConn(socket)
	conn.join(p)
	defer time.AfterFunc(closeTimeout, conn.Close).Stop()
	_ = conn.Run(func(request *Command) { p.Refuse(request, conn.Responder(request), why) }) // It ends either way.
	<-conn.Done()
}

// counted is a socket that gives up its place when it is closed.
type counted struct {
	net.Conn
	open   *atomic.Int64
	closed atomic.Bool
}

func (c *counted) Close() error {
	if !c.closed.Swap(true) {
		c.open.Add(-1)
	}
	return c.Conn.Close()
}

func (c *counted) CloseWrite() error { return CloseWrite(c.Conn) }

// CloseWrite ends what is written to a socket, if it can be closed by halves.
func CloseWrite(socket net.Conn) error {
	if half, can := socket.(interface{ CloseWrite() error }); can {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
