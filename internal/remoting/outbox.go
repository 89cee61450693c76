package remoting

import (
	"net"
	"sync"
	"time"
)

const (
	// backlogBytes is how much may wait to be written before waitForRoom blocks.
	backlogBytes = 256 << 10
	// progressBytes is how much a peer must read or send to count as keeping up, when memory is short.
	progressBytes = 64 << 10
	// closeTimeout is how long a closing connection waits for its peer to read.
	closeTimeout = time.Second
)

// outbox coalesces a connection's frames: all that is added during one write goes out in the next.
// It has a goroutine only while there is something to write.
type outbox struct {
	mu      sync.Mutex
	drained sync.Cond // pending was taken
	pending []byte
	writing []byte // nil between writes
	spare   []byte // the last that was written
	share   share  // for those three
	corked  bool   // nothing is written until it is closed
	closed  bool

	writer func() // nil until start
	awake  bool   // writer is running, or has finished for good
}

func (o *outbox) init() {
	o.drained.L = &o.mu
}

// start has it write until it is closed and empty, and then call finished. After a failed write it discards
// instead: the reader must still get to the frames that the peer sent before it left.
func (o *outbox) start(socket net.Conn, finished func()) {
	var err error
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writer = func() {
		chunk, closed := o.next()
		for ; len(chunk) > 0; chunk, closed = o.next() {
			for len(chunk) > 0 && err == nil {
				piece := chunk[:min(len(chunk), o.pieceBytes())]
				_, err = socket.Write(piece)
				chunk = chunk[len(piece):]
				o.share.advance()
			}
		}
		if closed {
			o.shrink()
			finished()
		}
	}
	o.wake()
}

// pieceBytes returns the most that is written at once, so that a peer that reads slowly is seen to read.
func (o *outbox) pieceBytes() int {
	if b := o.share.budget; b != nil && b.used.Load() > b.limit/4 {
		return progressBytes
	}
	return 1 << 20
}

// wake needs the lock.
func (o *outbox) wake() {
	if !o.awake && o.writer != nil && (o.closed || o.isDue()) {
		o.awake = true
		go o.writer()
	}
}

func (o *outbox) isDue() bool { return len(o.pending) > 0 && (!o.corked || o.closed) }

func (o *outbox) add(c *Command) {
	o.mu.Lock()
	if !o.closed {
		o.pending = AppendFrame(o.pending, c)
		o.account()
		o.wake()
	}
	o.mu.Unlock()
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
		o.wake()
		o.drained.Broadcast()
	}
}

// next takes the pending bytes. If there are none, the writer must return.
func (o *outbox) next() (chunk []byte, closed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if cap(o.writing) > 0 && cap(o.writing) <= 8*backlogBytes {
		o.spare = o.writing
	}
	if o.writing = nil; o.isDue() {
		o.writing, o.pending, o.spare = o.pending, o.spare[:0], nil
		o.share.advance()
		o.drained.Broadcast()
	} else {
		o.awake = o.closed
	}
	o.account()
	return o.writing, o.closed
}
