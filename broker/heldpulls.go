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
	closed  error
}

func (h *heldPulls) add(p *pull) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed != nil {
		return h.closed
	}
	if h.byQueue == nil {
		h.byQueue = map[topic.Queue][]*pull{}
	}
	h.byQueue[p.queue] = append(h.byQueue[p.queue], p)
	p.timer = time.AfterFunc(time.Until(p.deadline), func() { h.expire(p) })
	return nil
}

// wake serves the pulls that wait on some queues.
func (h *heldPulls) wake(queues []topic.Queue) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, queue := range queues {
		h.take(queue, func(p *pull) bool {
			p.from.Later(p.serve)
			return true
		})
	}
}

func (h *heldPulls) expire(expired *pull) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.take(expired.queue, func(p *pull) bool {
		if p == expired {
			p.from.Later(p.serve)
		}
		return p == expired
	})
}

// forget drops the pulls of a session that has ended.
func (h *heldPulls) forget(from *session.Session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for queue := range h.byQueue {
		h.take(queue, func(p *pull) bool { return p.from == from })
	}
}

// dismiss refuses every pull that waits, now and later. After an error stock clients pause,
// whereas after "nothing to pull" they would pull again at once, into a closing connection.
func (h *heldPulls) dismiss(refusal error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = refusal
	for queue := range h.byQueue {
		h.take(queue, func(p *pull) bool {
			protocol.Refuse(p.to, refusal)
			return true
		})
	}
}

// take removes the pulls of a queue that taken returns true for.
func (h *heldPulls) take(queue topic.Queue, taken func(*pull) bool) {
	rest := slices.DeleteFunc(h.byQueue[queue], func(p *pull) bool {
		timer := p.timer // The pull is no longer ours once it is taken.
		if !taken(p) {
			return false
		}
		timer.Stop()
		return true
	})
	if len(rest) > 0 {
		h.byQueue[queue] = rest
	} else {
		delete(h.byQueue, queue)
	}
}
