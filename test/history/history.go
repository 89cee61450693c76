// Package history records what senders did and were told, and checks the queues against it.
//
// Every message has an id of the caller's choosing, and is attempted once. Record an attempt
// or a decision before it is sent, and an acknowledgement after it has arrived. An attempt with
// no answer may be in a queue or not. The package knows nothing of clients, processes or time.
package history

import (
	"fmt"
	"hash/crc32"
	"path"
	"sync"
)

// Queue names a queue.
type Queue struct {
	Broker string // the name of its group, where there can be several
	Topic  string
	ID     int32
}

// Place is where a message lies.
type Place struct {
	Queue  Queue
	Offset int64
}

func (p Place) String() string {
	return fmt.Sprintf("%s/%d@%d", path.Join(p.Queue.Broker, p.Queue.Topic), p.Queue.ID, p.Offset)
}

// Entry is a message as it was read from a queue.
type Entry struct {
	ID    string
	Place Place
	Body  []byte
}

// Outcome is how a sender's local transaction ended.
type Outcome int

// The outcomes.
const (
	Undecided Outcome = iota
	Committed
	RolledBack
)

// Counts tell how far a history has got.
type Counts struct {
	Attempted    int // sends and halves
	Acknowledged int // sends
	Committed    int
	RolledBack   int
	Timers       int // acknowledged
}

// History is safe for concurrent use. Its zero value is empty and ready.
// It panics if the caller contradicts itself.
type History struct {
	mu       sync.Mutex
	attempts map[string]*attempt
	claims   []claim
	counts   Counts
}

type attempt struct {
	bodySum uint32
	half    bool
	outcome Outcome
	refused bool
	durable bool // the broker has said that it is in its queue
}

// claim is the broker's word, to a sender or a reader, on where a message lies.
type claim struct {
	id      string
	place   Place
	bodySum uint32
}

// Send records that an ordinary message is about to be sent.
func (h *History) Send(id string, body []byte) { h.begin(id, body, false) }

// SendHalf records that a half message is about to be sent.
func (h *History) SendHalf(id string, body []byte) { h.begin(id, body, true) }

// Acknowledge records the receipt for an ordinary message.
func (h *History) Acknowledge(id string, place Place) {
	h.update(id, "acknowledged", func(a *attempt) bool {
		a.durable = true
		h.claims = append(h.claims, claim{id, place, a.bodySum})
		h.counts.Acknowledged++
		return !a.half
	})
}

// AcknowledgeTimer records the receipt for a delayed message, which is then owed like a committed one.
func (h *History) AcknowledgeTimer(id string) {
	h.update(id, "acknowledged as a timer", func(a *attempt) bool {
		a.outcome = Committed
		h.counts.Timers++
		return !a.half
	})
}

// Refuse records that the broker said for certain that it did not store a message.
func (h *History) Refuse(id string) {
	h.update(id, "refused", func(a *attempt) bool {
		a.refused = true
		return !a.durable
	})
}

// Commit records that the local transaction of an acknowledged half has committed.
// The broker may not have heard yet.
func (h *History) Commit(id string) { h.decide(id, Committed, &h.counts.Committed) }

// RollBack records that a half's local transaction has rolled back, or will never run.
func (h *History) RollBack(id string) { h.decide(id, RolledBack, &h.counts.RolledBack) }

// AcknowledgeCommit records that the broker said that it has stored a commit.
func (h *History) AcknowledgeCommit(id string) {
	h.update(id, "acknowledged as committed", func(a *attempt) bool {
		a.durable = true
		return a.outcome == Committed
	})
}

// Observe records that a reader was given a message, which must then stay where it was.
func (h *History) Observe(e Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.claims = append(h.claims, claim{e.ID, e.Place, crc32.ChecksumIEEE(e.Body)})
}

// Outcome returns what a truthful sender answers when it is checked back.
func (h *History) Outcome(id string) Outcome {
	h.mu.Lock()
	defer h.mu.Unlock()
	if a := h.attempts[id]; a != nil {
		return a.outcome
	}
	return Undecided
}

// Counts returns the totals so far.
func (h *History) Counts() Counts {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts
}

func (h *History) begin(id string, body []byte, half bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.attempts[id] != nil {
		panic(fmt.Sprintf("history: %q is attempted twice", id))
	}
	if h.attempts == nil {
		h.attempts = map[string]*attempt{}
	}
	h.attempts[id] = &attempt{bodySum: crc32.ChecksumIEEE(body), half: half}
	h.counts.Attempted++
}

func (h *History) decide(id string, outcome Outcome, count *int) {
	h.update(id, "decided so", func(a *attempt) bool {
		if a.outcome == Undecided {
			a.outcome = outcome
			*count++
		}
		return a.half && a.outcome == outcome
	})
}

// update changes an attempt. change reports whether that makes sense.
func (h *History) update(id, event string, change func(*attempt) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if a := h.attempts[id]; a == nil || !change(a) {
		panic(fmt.Sprintf("history: %q cannot be %s", id, event))
	}
}
