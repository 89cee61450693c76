package remoting

import (
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// backlogBytes is how much may wait to be written before waitForRoom blocks.
	backlogBytes = 256 << 10
	// pieceBytes is the most that is written at once, so that a peer that reads slowly is seen to read.
	pieceBytes = 1 << 20
	// closeTimeout is how long a closing connection waits for its peer to read.
	closeTimeout = time.Second
)

// outbox coalesces a connection's frames: all that is added during one write goes out in the next.
type outbox struct {
	mu      sync.Mutex
	filled  sync.Cond // pending has bytes, or closed was set
	drained sync.Cond // pending was taken
	pending []byte
	writing []byte // nil between writes
	spare   []byte // the last that was written
	share   share  // for those three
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
		o.account()
	}
	o.mu.Unlock()
	o.filled.Signal()
}

func (o *outbox) waitForRoom() (open bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.isBehind() && !o.closed && !o.corked {
		o.drained.Wait()
	}
	return !o.closed
}

func (o *outbox) isBehind() bool {
	return len(o.pending) > backlogBytes || len(o.pending) > firstBufferBytes && o.share.isShort()
}

// account needs the lock.
func (o *outbox) account() {
	bytes := cap(o.pending) + cap(o.writing) + cap(o.spare)
	if bytes <= firstBufferBytes {
		bytes = 0
	}
	o.share.resize(bytes)
}

// shrink drops the buffers that are not in use, and reports whether a write is under way.
func (o *outbox) shrink() (isWriting bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.spare = nil; len(o.pending) == 0 {
		o.pending = nil
	}
	o.account()
	return o.writing != nil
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
	var err error
	for chunk := o.next(); len(chunk) > 0; chunk = o.next() {
		for piece := range slices.Chunk(chunk, pieceBytes) {
			if err == nil {
				_, err = socket.Write(piece)
			}
			o.share.advance()
		}
	}
	o.shrink()
}

// next waits for pending bytes, and takes them.
func (o *outbox) next() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.spare, o.writing = o.writing, nil; cap(o.spare) > 8*backlogBytes {
		o.spare = nil
	}
	o.account()
	for (len(o.pending) == 0 || o.corked) && !o.closed {
		o.filled.Wait()
	}
	if len(o.pending) > 0 {
		o.writing, o.pending, o.spare = o.pending, o.spare[:0], nil
		o.share.advance()
		o.drained.Broadcast()
	}
	return o.writing
}
