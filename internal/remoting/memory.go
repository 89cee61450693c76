package remoting

import "errors"

// Why a connection is closed while others wait for the memory that it holds.
var (
	errNotSending = errors.New("memory is short, and the client has left a long frame unfinished")
	errNotReading = errors.New("memory is short, and the client does not read what it is sent")
)

// join has a connection that does not run yet take its buffers from a port's budget.
func (c *Conn) join(p *Port) {
	if c.port = p; p == nil {
		return
	}
	c.reader.share.budget, c.reader.share.reclaim = p.budget.Load(), func(bool) { c.in.interrupt() }
	c.out.share.budget, c.out.share.reclaim = p.budget.Load(), func(force bool) {
		if isStuck := c.out.shrink(); isStuck && force && !c.reader.hopeless.Load() {
			c.evict(errNotReading)
		}
	}
}

// ShareMemoryWith has a connection that does not run yet take its buffers from where another does.
// Its peer is a server, which may stop reading for a while without being cut off.
func (c *Conn) ShareMemoryWith(other *Conn) {
	c.join(other.port)
	c.out.share.reclaim = func(bool) { c.out.shrink() }
}

func (c *Conn) evict(why error) {
	c.port.closing(&c.port.evicted, c.socket, why)
	c.Cut()
}

// Reserve waits until there is memory for making a reply of so many bytes, and returns how much
// it has taken, which is for Release. It returns false if the connection ends first.
func (c *Conn) Reserve(bytes int) (taken int64, open bool) {
	b := c.out.share.budget
	if b == nil || bytes <= firstBufferBytes {
		return 0, true
	}
	need := min(2*int64(bytes), b.limit/2) // It is read, and then encoded.
	if !b.await(need, need, 0, &c.reader.hopeless) {
		return 0, false
	}
	return need, true
}

// Charge is Reserve for a reply that has been made already, and must wait for something else.
func (c *Conn) Charge(bytes int) (taken int64) {
	if c.out.share.budget == nil {
		return 0
	}
	c.out.share.budget.add(int64(bytes))
	return int64(bytes)
}

// Release gives back what Reserve or Charge took.
func (c *Conn) Release(taken int64) {
	if taken > 0 {
		c.out.share.budget.add(-taken)
	}
}

// abandon ends any wait for memory.
func (c *Conn) abandon() {
	if c.reader.hopeless.Store(true); c.out.share.budget != nil {
		c.out.share.budget.wake()
	}
}
