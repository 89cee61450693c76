package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	dialTimeout = time.Second
	// answerTimeout is longer than a broker keeps a write waiting, so silence means that it is gone.
	answerTimeout = 3 * time.Second
	// slowestBytesPerSecond is the worst network that a long request is given time for.
	slowestBytesPerSecond = 512 << 10
	heartbeatInterval     = 30 * time.Second
	tendInterval          = 500 * time.Millisecond
)

// links are the connections of one producer or consumer, one to each broker group.
type links struct {
	client *Client
	hello  atomic.Pointer[remoting.Command] // the heartbeat
	// serve is given the brokers' own requests, on a connection's reader.
	serve func(from *link, request *remoting.Command, answer remoting.Responder)

	ctx     context.Context // ends at close
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu       sync.RWMutex
	byBroker map[string]*link
}

// link is the connection to one broker group. It is made again whenever it is needed.
type link struct {
	*links
	broker  string
	trouble atomic.Pointer[error] // the last failure, unless something has succeeded since

	dials   singleflight.Group
	dialing sync.Mutex
	conn    atomic.Pointer[connection]
}

type connection struct {
	*remoting.Conn
	address string
}

func newLinks(c *Client, beat protocol.HeartbeatBody, serve func(*link, *remoting.Command, remoting.Responder)) *links {
	ls := &links{client: c, serve: serve, byBroker: map[string]*link{}}
	ls.ctx, ls.stop = context.WithCancelCause(context.Background())
	ls.introduce(beat)
	return ls
}

func (ls *links) introduce(beat protocol.HeartbeatBody) {
	ls.hello.Store(remoting.NewRequest(protocol.Heartbeat, protocol.EncodeBody(beat)))
}

func (ls *links) to(broker string) *link {
	ls.mu.RLock()
	l := ls.byBroker[broker]
	if ls.mu.RUnlock(); l != nil {
		return l
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byBroker[broker] == nil {
		ls.byBroker[broker] = &link{links: ls, broker: broker}
		if ls.ctx.Err() == nil {
			ls.running.Go(ls.byBroker[broker].tend)
		}
	}
	return ls.byBroker[broker]
}

func (ls *links) all() []*link {
	ls.mu.RLock()
	defer ls.mu.RUnlock()
	return slices.Collect(maps.Values(ls.byBroker))
}

// close ends every call and connection, and waits for that.
func (ls *links) close() {
	ls.mu.Lock()
	ls.stop(ErrClosed)
	ls.mu.Unlock()
	for _, l := range ls.all() {
		l.dialing.Lock()
		if conn := l.conn.Load(); conn != nil {
			conn.Close()
		}
		l.dialing.Unlock()
	}
	ls.running.Wait()
}

// tend keeps the link up, so that its broker can ask about transactions, and finds out when trouble has passed.
func (l *link) tend() {
	ticker := time.NewTicker(tendInterval)
	defer ticker.Stop()
	for beatAt := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-l.ctx.Done():
			return
		}
		// Their failures are noted, and callers are told.
		if conn := l.conn.Load(); l.trouble.Load() != nil || conn == nil || !conn.IsOpen() {
			_, _ = l.ask(l.ctx, packed(protocol.Decide, new(protocol.Decisions))) // It does nothing, but only a master answers it.
		} else if time.Since(beatAt) > heartbeatInterval {
			_, _ = l.ask(l.ctx, l.hello.Load())
			beatAt = time.Now()
		}
	}
}

// connect returns the connection, on which the broker has had a heartbeat.
func (l *link) connect(ctx context.Context) (*connection, error) {
	if conn := l.conn.Load(); conn != nil && conn.IsOpen() {
		return conn, nil
	}
	return shared(ctx, &l.dials, "", func() (*connection, error) {
		l.dialing.Lock()
		defer l.dialing.Unlock()
		if conn := l.conn.Load(); conn != nil && conn.IsOpen() {
			return conn, nil
		}
		conn, err := l.dial()
		if err != nil {
			return nil, l.note(err)
		}
		l.conn.Store(conn)
		return conn, nil
	})
}

func (l *link) dial() (*connection, error) {
	_, lookupErr := l.client.refreshAddresses(l.ctx)
	address := l.client.addressOf(l.broker)
	if address == "" && isFinal(lookupErr) {
		return nil, lookupErr
	} else if address == "" {
		return nil, gaveUp(errNoAddress, lookupErr)
	}
	ctx, cancel := context.WithTimeout(l.ctx, dialTimeout)
	defer cancel()
	made, err := l.client.dialer.Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: made, address: address}
	l.running.Go(func() { // The calls in flight are given its error.
		_ = conn.Run(func(request *remoting.Command) { l.serve(l, request, conn.Responder(request)) })
	})
	if _, err := conn.exchange(l.ctx, l.hello.Load(), 0); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

var errNoAddress = protocol.Errorf(protocol.Unavailable, "no NameServer knows where it is")

func (c *connection) exchange(ctx context.Context, request *remoting.Command, hold time.Duration) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout+hold+time.Duration(len(request.Body))*time.Second/slowestBytesPerSecond, errSilent)
	defer cancel()
	reply, err := c.Call(ctx, request)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return reply, protocol.Refusal(reply)
}

var errSilent = errors.New("it does not answer")

// call makes one try at a request that the broker may hold for so long. A failure makes the next go wherever the master then is.
func (l *link) call(ctx context.Context, conn *connection, request *remoting.Command, hold time.Duration) (*remoting.Command, error) {
	reply, err := conn.exchange(ctx, request, hold)
	switch {
	case err == nil || isFinal(err):
		if l.trouble.Load() != nil && request.Code != protocol.Heartbeat {
			l.trouble.Store(nil)
		}
		return reply, err
	case ctx.Err() != nil:
		return nil, err
	case reply != nil:
		if _, _ = l.client.refreshAddresses(ctx); l.client.addressOf(l.broker) == conn.address { // Else the old address is the best there is.
			return nil, l.note(err)
		}
	}
	if l.conn.CompareAndSwap(conn, nil) {
		conn.Close()
	}
	return nil, l.note(err)
}

// ask connects if need be, and makes one try.
func (l *link) ask(ctx context.Context, request *remoting.Command) (*remoting.Command, error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	return l.call(ctx, conn, request, 0)
}

func (l *link) note(err error) error {
	err = fmt.Errorf("%s: %w", l.broker, err)
	l.trouble.Store(&err)
	return err
}

func (l *link) lastTrouble() error {
	if err := l.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// packed returns one of the requests that carry many operations.
func packed(code int32, body protocol.Packed) *remoting.Command {
	return &remoting.Command{Code: code, Language: remoting.Go, Version: remoting.Version, Encoding: remoting.Binary, Body: protocol.Pack(nil, body)}
}
