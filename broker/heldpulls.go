package broker

import (
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// heldPulls are the pulls that wait for messages. They have no goroutines: whoever takes one
// out of here gives it back to its session's worker.
type heldPulls struct {
	mu      sync.Mutex
	byQueue map[topic.Queue][]*pull
	closed  bool
	refusal error // once closed
}

func (h *heldPulls) add(p *pull) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		if h.refusal == nil {
			p.deadline = time.Time{}
			p.from.Later(p.serve)
		}
		return h.refusal
	}
	if h.byQueue == nil {
		h.byQueue = map[topic.Queue][]*pull{}
	}
	h.byQueue[p.queue] = append(h.byQueue[p.queue], p)
	p.timer = time.AfterFunc(time.Until(p.deadline), func() {
		resume(h.take(p.queue, func(other *pull) bool { return other == p }))
	})
	return nil
}

// wake serves the pulls that wait on a queue.
func (h *heldPulls) wake(queue topic.Queue) { resume(h.take(queue, anyPull)) }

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
		if err := h.add(p); err != nil {
			protocol.Refuse(p.to, err)
		}
	}
}

func anyPull(*pull) bool { return true }

func resume(pulls []*pull) {
	for _, p := range pulls {
		p.from.Later(p.serve)
	}
}

func (h *heldPulls) take(queue topic.Queue, chosen func(*pull) bool) []*pull {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.moveOut(nil, queue, chosen)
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
	if rest := slices.DeleteFunc(h.byQueue[queue], chosen); len(rest) > 0 {
		h.byQueue[queue] = rest
	} else {
		delete(h.byQueue, queue)
	}
	return taken
}
