package replica

import (
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

const (
	// maxBatchBytes is the size of a gathering batch at which Submit waits for room.
	maxBatchBytes = 4 << 20
	// firstRoomBytes is how much more there is for SubmitFirst.
	firstRoomBytes = 1 << 20
	// maxBatchesInFlight is how many batches may wait for the slaves at once. More would only be smaller.
	maxBatchesInFlight = 2
	// lazyDelay is how long a Lazy write waits for another to share its sync.
	lazyDelay = 2 * time.Millisecond
	// patienceTicks is how long writers wait for a stalled disk or absent slaves. Stock producers
	// give up after three seconds, and the Go client crashes if an asynchronous send does.
	patienceTicks = int(1800 * time.Millisecond / TickInterval)
)

type waiter struct {
	first, count int // which of the batch's records are its own
	done         Done
}

// batch is the records of one entry, and those who wait for them.
type batch struct {
	data        []byte
	records     int
	extra       int // the bytes that came when it was full
	waiters     []waiter
	urgency     Urgency // the highest of its writes
	ticks       int     // its age
	term, index uint64  // once proposed
}

func newBatch() *batch { return &batch{data: make([]byte, record.BatchHeaderBytes)} }

// intake gathers writes while the previous batch is being stored. Its lock is never held
// while a waiter is told, and each waiter is told once, by whoever takes it from its batch.
type intake struct {
	due   chan struct{} // signals that Step has work
	timer *time.Timer   // signals due for Lazy writes

	mu        sync.Mutex
	room      sync.Cond
	gathering *batch
	proposed  []*batch // oldest first
	refusal   error    // why it takes no writes, or nil
	closed    bool
	lazyIsDue bool

	spare []*batch // for reuse; only Step's goroutine touches them
}

func newIntake() *intake {
	in := &intake{due: make(chan struct{}, 1), gathering: newBatch(), refusal: ErrNotMaster}
	in.room.L = &in.mu
	in.timer = time.AfterFunc(lazyDelay, in.hurry)
	return in
}

// hurry makes the Lazy writes that have gathered due.
func (in *intake) hurry() {
	in.mu.Lock()
	in.lazyIsDue = !in.gathering.isEmpty()
	in.mu.Unlock()
	in.signal()
}

func (in *intake) signal() {
	select {
	case in.due <- struct{}{}:
	default:
	}
}

func (in *intake) add(records []byte, urgency Urgency, isFirst bool, done Done) error {
	count := record.Count(records)
	in.mu.Lock()
	defer in.mu.Unlock()
	for {
		if in.refusal != nil {
			return in.refusal
		}
		if in.isStalled() && urgency != Lazy {
			return ErrStalled
		}
		if len(in.gathering.data) < maxBatchBytes {
			break
		}
		if isFirst && in.gathering.extra+len(records) <= firstRoomBytes {
			in.gathering.extra += len(records)
			break
		}
		in.room.Wait()
	}

	b := in.gathering
	if urgency != Lazy {
		in.signal()
	} else if b.isEmpty() {
		in.timer.Reset(lazyDelay)
	}
	if done != nil {
		b.waiters = append(b.waiters, waiter{first: b.records, count: count, done: done})
	}
	b.data, b.records = append(b.data, records...), b.records+count
	b.urgency = max(b.urgency, urgency)
	return nil
}

func (b *batch) isEmpty() bool { return b.records == 0 && len(b.waiters) == 0 }

// isOverdue reports whether b has waited too long to be committed, or to be taken.
func (b *batch) isOverdue() bool { return b.ticks >= patienceTicks }

func (in *intake) isStalled() bool {
	return in.gathering.isOverdue() || len(in.proposed) > 0 && in.proposed[0].isOverdue()
}

// take returns the batch that has gathered, to be the entry of a term and an index, or nil.
// One with only Lazy writes is left until their time is up.
func (in *intake) take(term, index uint64) *batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := in.gathering
	if b.isEmpty() || b.urgency == Lazy && !in.lazyIsDue || len(in.proposed) >= maxBatchesInFlight {
		return nil
	}
	in.timer.Stop()
	b.term, b.index, in.lazyIsDue = term, index, false
	in.proposed, in.gathering = append(in.proposed, b), nil
	if last := len(in.spare) - 1; last >= 0 {
		in.gathering, in.spare = in.spare[last], in.spare[:last]
	} else {
		in.gathering = newBatch()
	}
	in.room.Broadcast()
	return b
}

// complete tells the waiters of the batches that an applied entry settles. A batch is that entry if both
// term and index match, even if another master committed it. Otherwise, it now can never be committed.
func (in *intake) complete(term, index uint64, outcomes []state.Outcome) {
	for b := in.settled(term, index); b != nil; b = in.settled(term, index) {
		for _, w := range b.waiters {
			if b.term == term && b.index == index {
				w.done(outcomes[w.first:w.first+w.count], nil)
			} else {
				w.done(nil, ErrNotMaster)
			}
		}
		clear(b.waiters)
		*b = batch{data: b.data[:record.BatchHeaderBytes], waiters: b.waiters[:0]}
		in.spare = append(in.spare, b)
	}
}

func (in *intake) settled(term, index uint64) *batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.proposed) == 0 || in.proposed[0].index > index && in.proposed[0].term >= term {
		return nil
	}
	if len(in.proposed) == maxBatchesInFlight {
		in.signal()
	}
	b := in.proposed[0]
	in.proposed = slices.Delete(in.proposed, 0, 1)
	return b
}

// admit says whether this replica is the master. When it stops being, what has gathered is refused.
func (in *intake) admit(serving bool) {
	in.mu.Lock()
	if in.closed {
		in.mu.Unlock()
		return
	}
	var refused []waiter
	if in.refusal = nil; !serving {
		refused, in.gathering, in.refusal = in.gathering.waiters, newBatch(), ErrNotMaster
	}
	in.room.Broadcast()
	in.mu.Unlock()
	fail(refused, ErrNotMaster)
}

// age counts a tick against the batches, and gives up on behalf of waiters that have waited too long.
func (in *intake) age() {
	in.dismiss(ErrOverdue, func(b *batch) bool {
		if !b.isEmpty() {
			b.ticks++
		}
		return b.isOverdue()
	})
}

// close fails every waiter, now and later.
func (in *intake) close(cause error) {
	in.mu.Lock()
	if !in.closed {
		in.closed, in.refusal = true, cause
	}
	in.mu.Unlock()
	in.dismiss(cause, func(*batch) bool { return true })
}

func (in *intake) dismiss(cause error, chosen func(*batch) bool) {
	var dismissed []waiter
	in.mu.Lock()
	for _, b := range append(slices.Clip(in.proposed), in.gathering) {
		if chosen(b) {
			dismissed, b.waiters = append(dismissed, b.waiters...), nil
		}
	}
	if in.gathering.isEmpty() { // It will never be taken, so it must not count as stuck.
		in.gathering.ticks, in.gathering.urgency = 0, Lazy
	}
	in.room.Broadcast()
	in.mu.Unlock()
	fail(dismissed, cause)
}

func fail(waiters []waiter, cause error) {
	for _, w := range waiters {
		w.done(nil, cause)
	}
}
