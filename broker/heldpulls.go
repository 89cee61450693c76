package broker

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// heldPulls are the pulls and pops that wait for messages. They have no goroutines: whoever takes one
// out of here gives it back to its session's worker.
type heldPulls struct {
	// woken counts wakes, by a hash of the queue. It shows one that came between a pull's look and its wait.
	woken [1024]atomic.Uint32

	mu      sync.Mutex
	byQueue map[topic.Queue][]*pull
	closed  bool
	refusal error // once closed
}

var wakeSeed = maphash.MakeSeed()

func (h *heldPulls) counter(queue topic.Queue) *atomic.Uint32 {
	return &h.woken[(maphash.String(wakeSeed, queue.Topic)+uint64(queue.ID))%uint64(len(h.woken))]
}

// wakes returns what add must be given. It is read before the queue is looked at.
func (h *heldPulls) wakes(queue topic.Queue) uint32 { return h.counter(queue).Load() }

// add holds a pull for up to wait, unless it has missed a wake.
func (h *heldPulls) add(p *pull, wait time.Duration, wakes uint32) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return h.dismiss(p)
	case h.wakes(p.queue) != wakes:
		p.from.Later(p.serve)
		return nil
	case h.byQueue == nil:
		h.byQueue = map[topic.Queue][]*pull{}
	}
	queue := p.queue
	p.slot, h.byQueue[queue] = len(h.byQueue[queue]), append(h.byQueue[queue], p)
	p.timer = time.AfterFunc(wait, func() { h.expire(p, queue) })
	return nil
}

// expire ends a pull's wait, if it is still held, in a time that does not grow with the number of others.
func (h *heldPulls) expire(p *pull, queue topic.Queue) {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.byQueue[queue]
	if last := len(held) - 1; p.slot <= last && held[p.slot] == p {
		held[p.slot], held[last].slot = held[last], p.slot
		held[last] = nil
		h.keep(queue, held[:last])
		p.timer.Stop()
		p.from.Later(p.serve)
	}
}

func (h *heldPulls) keep(queue topic.Queue, pulls []*pull) {
	if len(pulls) > 0 {
		h.byQueue[queue] = pulls
	} else {
		delete(h.byQueue, queue)
	}
}

func (h *heldPulls) dismiss(p *pull) error {
	if h.refusal == nil {
		p.deadline = time.Time{}
		p.from.Later(p.serve)
	}
	return h.refusal
}

// wake serves the pulls that wait on a queue, and the pops that wait on any of its topic's.
func (h *heldPulls) wake(queue topic.Queue) {
	for _, queue := range []topic.Queue{queue, {Topic: queue.Topic, ID: protocol.AnyQueue}} {
		h.counter(queue).Add(1)
		resume(h.take(queue))
	}
}

// wakeAll is for a change that may bear on any pull.
func (h *heldPulls) wakeAll() { h.wakeEach(anyPull) }

func (h *heldPulls) wakeEach(chosen func(*pull) bool) {
	for i := range h.woken {
		h.woken[i].Add(1)
	}
	resume(h.takeEverywhere(chosen))
}

// forget drops the pulls of a session that has ended.
func (h *heldPulls) forget(from *session.Session) {
	h.takeEverywhere(func(p *pull) bool { return p.from == from })
}

// close ends every pull's wait, now and later. Without a refusal, clients pull again at once, which is right if
// another master will get that pull. After one they pause, rather than pull into a connection that is closing.
func (h *heldPulls) close(refusal error) {
	h.mu.Lock()
	h.closed, h.refusal = true, refusal
	h.mu.Unlock()
	for _, p := range h.takeEverywhere(anyPull) {
		if err := h.add(p, 0, 0); err != nil {
			protocol.Refuse(p.finish(), err)
		}
	}
}

func anyPull(*pull) bool { return true }

func resume(pulls []*pull) {
	for _, p := range pulls {
		p.from.Later(p.serve)
	}
}

func (h *heldPulls) take(queue topic.Queue) []*pull {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.moveOut(nil, queue, anyPull)
}

func (h *heldPulls) takeEverywhere(chosen func(*pull) bool) (taken []*pull) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for queue := range h.byQueue {
		taken = h.moveOut(taken, queue, chosen)
	}
	return taken
}

// moveOut appends the chosen pulls of a queue to taken, and holds them no longer.
func (h *heldPulls) moveOut(taken []*pull, queue topic.Queue, chosen func(*pull) bool) []*pull {
	for _, p := range h.byQueue[queue] {
		if chosen(p) {
			p.timer.Stop()
			taken = append(taken, p)
		}
	}
	rest := slices.DeleteFunc(h.byQueue[queue], chosen)
	for i, p := range rest {
		p.slot = i
	}
	h.keep(queue, rest)
	return taken
}
