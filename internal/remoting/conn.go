package remoting

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// ErrClosed fails the calls that were in flight when their connection ended.
var ErrClosed = errors.New("connection closed")

// Handler receives the requests of one connection, one at a time and in order.
// The request is valid only during the call (see Reader.Read), and reading pauses meanwhile.
type Handler func(request *Command)

// Conn is one end of a connection. Its methods are safe for concurrent use.
// Nothing is read or written unless Run is running.
type Conn struct {
	socket net.Conn
	in     inlet
	reader *Reader
	out    outbox
	done   chan struct{}
	sign   func(*Command) // or nil

	port *Port // whose memory it shares, or nil

	mu     sync.Mutex
	opaque int32
	calls  map[int32]func(*Command, error) // nil once the connection has ended
}

// NewConn wraps socket. The caller must call Run.
func NewConn(socket net.Conn) *Conn {
	c := &Conn{socket: socket, done: make(chan struct{}), calls: map[int32]func(*Command, error){}}
	c.in.socket, c.reader = socket, NewReader(&c.in)
	c.out.init()
	return c
}

// Run hands requests to handle and replies to their callers until the connection ends,
// and returns why it did. Frames that had arrived by then are still handled.
func (c *Conn) Run(handle Handler) error { return c.run(handle, func() {}) }

// run is Run, with a last chance to reply: ended is called when reading has stopped.
func (c *Conn) run(handle Handler, ended func()) error {
	written := make(chan struct{})
	c.out.start(c.socket, func() {
		defer close(written)
		if c.out.isCorked() {
			c.linger()
		}
		_ = c.socket.Close() // These wake the reader below.
		c.abandon()
	})
	err := c.read(handle)
	if errors.Is(err, errNotSending) {
		c.port.closing(&c.port.evicted, c.socket, err)
	}
	c.reader.discard()

	c.mu.Lock()
	calls := c.calls
	c.calls = nil
	c.mu.Unlock()
	for _, done := range calls {
		done(nil, fmt.Errorf("%w: %w", ErrClosed, err))
	}

	ended()
	c.Close()
	<-written
	close(c.done)
	return err
}

// linger lets the peer close first. Closing on a request that it has just sent would reset the connection,
// which can take the last replies with it; and a client repeats a send whose reply it has not seen.
func (c *Conn) linger() {
	if CloseWrite(c.socket) == nil {
		c.in.endAfter(closeTimeout)
		_, _ = io.Copy(io.Discard, c.socket) // It ends with the peer's close, or with the deadline.
	}
}

func (c *Conn) read(handle Handler) error {
	for {
		command, err := c.reader.Read()
		if err != nil {
			return err
		}
		if !command.IsReply() {
			c.WaitForRoom()
			handle(command)
		} else if done := c.takeCall(command.Opaque); done != nil {
			done(command, nil)
		}
	}
}

// Close ends the connection once what is queued has been written, or after a second
// if the peer does not read it. It does not wait; Done does.
func (c *Conn) Close() { c.out.close(c.socket) }

// Cut ends the connection at once, whatever is queued.
func (c *Conn) Cut() {
	socket := c.socket
	if encrypted, is := socket.(*tls.Conn); is { // It would wait to say goodbye.
		socket = encrypted.NetConn()
	}
	_ = socket.Close()
	c.abandon()
}

// IsOpen reports whether replies can still come.
func (c *Conn) IsOpen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls != nil
}

// Done is closed when Run has returned.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Socket returns what the connection runs on, to be looked at.
func (c *Conn) Socket() net.Conn { return c.socket }

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// LocalAddr returns the address of this end.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// WaitForRoom blocks while the peer is far behind in reading. Run calls it before each
// request; whoever produces large replies later should too. It returns false once
// nothing more can be sent.
func (c *Conn) WaitForRoom() bool { return c.out.waitForRoom() }

// Notify queues a one-way request. Like Go, it never blocks and does not keep request.
func (c *Conn) Notify(request *Command) {
	oneWay := *request
	oneWay.Flags |= FlagOneWay
	c.send(&oneWay)
}

func (c *Conn) send(request *Command) {
	if c.sign != nil {
		request = c.signed(*request)
	}
	c.out.add(request)
}

// signed has a copy of its own, so that only requests that are signed are moved to the heap.
func (c *Conn) signed(request Command) *Command {
	c.sign(&request)
	return &request
}

// Go queues a request and returns at once. done is called exactly once, with the reply
// or with ErrClosed; it must not block, nor keep the reply without cloning it.
func (c *Conn) Go(request *Command, done func(reply *Command, err error)) {
	c.start(request, done)
}

// Call sends a request and waits for its reply, which the caller may keep.
func (c *Conn) Call(ctx context.Context, request *Command) (*Command, error) {
	type outcome struct {
		reply *Command
		err   error
	}
	answered := make(chan outcome, 1)
	opaque := c.start(request, func(reply *Command, err error) {
		if reply != nil {
			reply = reply.Clone()
		}
		answered <- outcome{reply, err}
	})
	select {
	case o := <-answered:
		return o.reply, o.err
	case <-ctx.Done():
		c.takeCall(opaque)
		return nil, ctx.Err()
	}
}

func (c *Conn) start(request *Command, done func(*Command, error)) int32 {
	numbered := *request
	c.mu.Lock()
	open := c.calls != nil
	if open {
		c.opaque++
		numbered.Opaque = c.opaque
		c.calls[numbered.Opaque] = done
	}
	c.mu.Unlock()

	if open {
		c.send(&numbered)
	} else {
		done(nil, ErrClosed)
	}
	return numbered.Opaque
}

func (c *Conn) takeCall(opaque int32) func(*Command, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	done := c.calls[opaque]
	delete(c.calls, opaque)
	return done
}

// Responder answers one request, now or later. The zero Responder answers nobody.
type Responder struct {
	conn     *Conn
	opaque   int32
	encoding Encoding
}

// Responder returns the way to answer request, which does nothing if request is one-way.
// Replies use the request's header encoding, except that the Go and Java clients read either,
// and binary is cheaper for both ends.
func (c *Conn) Responder(request *Command) Responder {
	if request.IsOneWay() {
		return Responder{}
	}
	responder := Responder{conn: c, opaque: request.Opaque, encoding: request.Encoding}
	if request.Language == Go || request.Language == Java {
		responder.encoding = Binary
	}
	return responder
}

// Awaited reports whether anybody reads the answer.
func (r Responder) Awaited() bool { return r.conn != nil }

// Reply queues the answer. It never blocks, and keeps neither body nor fields.
func (r Responder) Reply(code int32, remark string, body []byte, fields ...Field) {
	if !r.Awaited() {
		return
	}
	r.conn.out.add(&Command{
		Code: code, Encoding: r.encoding, Language: Go, Version: Version, Opaque: r.opaque,
		Flags: FlagReply, Remark: remark, Fields: fields, Body: body,
	})
}
