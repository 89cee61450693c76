package remoting

import (
	"net"
	"sync"
	"time"
)

const (
	// backlogBytes is how much may wait to be written before waitForRoom blocks.
	backlogBytes = 256 << 10
	// closeTimeout is how long a closing connection waits for its peer to read.
	closeTimeout = time.Second
)

// outbox coalesces a connection's frames: all that is added during one write goes out in the next.
type outbox struct {
	mu      sync.Mutex
	filled  sync.Cond // pending has bytes, or closed was set
	drained sync.Cond // pending was taken
	pending []byte
	corked  bool // nothing is written until it is closed
	closed  bool
}

func (o *outbox) init() {
	o.filled.L, o.drained.L = &o.mu, &o.mu
}

func (o *outbox) add(c *Command) {
	o.mu.Lock()
	if !o.closed {
		o.pending = AppendFrame(o.pending, c)
	}
	o.mu.Unlock()
	o.filled.Signal()
}

func (o *outbox) waitForRoom() (open bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.pending) > backlogBytes && !o.closed && !o.corked {
		o.drained.Wait()
	}
	return !o.closed
}

func (o *outbox) cork() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corked = true
	o.drained.Broadcast()
}

func (o *outbox) isCorked() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.corked
}

func (o *outbox) close(socket net.Conn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.closed = true
		_ = socket.SetWriteDeadline(time.Now().Add(closeTimeout)) // Fails only on a closed socket.
		o.filled.Signal()
		o.drained.Broadcast()
	}
}

// writeTo writes until the outbox is closed and empty. After a failed write it discards
// instead: the reader must still get to the frames that the peer sent before it left.
func (o *outbox) writeTo(socket net.Conn) {
	var (
		chunk []byte
		err   error
	)
	for {
		if chunk = o.swap(chunk); len(chunk) == 0 {
			return
		}
		if err == nil {
			_, err = socket.Write(chunk)
		}
	}
}

// swap waits for pending bytes and trades them for spare.
func (o *outbox) swap(spare []byte) []byte {
	if cap(spare) > 8*backlogBytes {
		spare = nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for (len(o.pending) == 0 || o.corked) && !o.closed {
		o.filled.Wait()
	}
	chunk := o.pending
	o.pending = spare[:0]
	o.drained.Broadcast()
	return chunk
}
