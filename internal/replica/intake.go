package replica

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

const (
	// maxBatchBytes is the size of a gathering batch at which Submit waits for room.
	maxBatchBytes = 4 << 20
	// lazyDelay is how long a Lazy write waits for another to share its sync.
	lazyDelay = 2 * time.Millisecond
	// patienceTicks is how long writers wait for a stalled disk. Stock producers give up
	// after three seconds, and the Go client crashes if an asynchronous send does.
	patienceTicks = int(2200 * time.Millisecond / TickInterval)
)

// The errors that a write can end with, besides a failure of the disk.
var (
	ErrStopped = errors.New("the broker is stopping; nothing was stored")
	ErrStalled = errors.New("the broker's disk is not responding; nothing was stored")
	ErrOverdue = errors.New("the broker's disk is not responding; the write may yet be stored")
)

// Urgency says how soon a write must be stored.
type Urgency uint8

// The urgencies.
const (
	Lazy    Urgency = iota // nobody waits: it rides with the next write, or goes after lazyDelay
	Prompt                 // in the next batch
	Synced                 // Prompt, and synced even under AsyncFlush
	Sealing                // Synced, and the open segment is sealed first
)

// Done receives the outcome of each record of a write, once they are committed and applied.
// It must not block, Submit or keep the slice.
type Done func(outcomes []state.Outcome, err error)

type waiter struct {
	first, count int // which of the batch's records are its own
	done         Done
}

// batch is the records of one entry, and those who wait for them.
type batch struct {
	data        []byte
	records     int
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
	writing   *batch // nil between batches
	closed    error

	spare *batch // for reuse; only Step's goroutine touches it
}

func newIntake() *intake {
	in := &intake{due: make(chan struct{}, 1), gathering: newBatch(), spare: newBatch()}
	in.room.L = &in.mu
	in.timer = time.AfterFunc(lazyDelay, in.signal)
	return in
}

func (in *intake) signal() {
	select {
	case in.due <- struct{}{}:
	default:
	}
}

// Submit adds encoded records to the next entry, which keeps them together and in the order of
// the calls. It copies them, and blocks only while the disk is far behind. done may be nil.
func (r *Replica) Submit(records []byte, urgency Urgency, done Done) {
	if err := r.intake.add(records, urgency, done); err != nil && done != nil {
		done(nil, err)
	}
}

// Write submits records and waits until they are applied.
func (r *Replica) Write(urgency Urgency, records ...record.Record) error {
	var encoded []byte
	for _, next := range records {
		encoded = record.Append(encoded, next)
	}
	_, err := r.Await(encoded, urgency)
	return err
}

// Await is Write for records that are already encoded, and returns their outcomes.
func (r *Replica) Await(records []byte, urgency Urgency) (outcomes []state.Outcome, err error) {
	written := make(chan struct{})
	r.Submit(records, urgency, func(applied []state.Outcome, failure error) {
		outcomes, err = slices.Clone(applied), failure
		close(written)
	})
	<-written
	return outcomes, err
}

// Flush waits until all that has been submitted is applied.
func (r *Replica) Flush() error { return r.Write(Prompt) }

func (in *intake) add(records []byte, urgency Urgency, done Done) error {
	count := record.Count(records)
	in.mu.Lock()
	defer in.mu.Unlock()
	for {
		if in.closed != nil {
			return in.closed
		}
		if (in.writing.isOverdue() || in.gathering.isOverdue()) && urgency != Lazy {
			return ErrStalled
		}
		if len(in.gathering.data) < maxBatchBytes {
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

// isOverdue reports whether b has waited too long to be written, or to be taken.
func (b *batch) isOverdue() bool { return b != nil && b.ticks >= patienceTicks }

// take returns the batch that has gathered, or nil. The one before it must be complete.
func (in *intake) take() *batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.gathering.isEmpty() || in.closed != nil {
		return nil
	}
	in.timer.Stop()
	in.writing, in.gathering, in.spare = in.gathering, in.spare, nil
	in.room.Broadcast()
	return in.writing
}

// complete tells the waiters of the batch being written, if this entry is that batch.
func (in *intake) complete(term, index uint64, outcomes []state.Outcome) {
	in.mu.Lock()
	b := in.writing
	if b == nil || b.term != term || b.index != index {
		in.mu.Unlock()
		return
	}
	in.writing = nil
	in.mu.Unlock()

	for _, w := range b.waiters {
		w.done(outcomes[w.first:w.first+w.count], nil)
	}
	clear(b.waiters)
	*b = batch{data: b.data[:record.BatchHeaderBytes], waiters: b.waiters[:0]}
	in.spare = b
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
	if in.closed == nil {
		in.closed = cause
	}
	in.mu.Unlock()
	in.dismiss(cause, func(*batch) bool { return true })
}

func (in *intake) dismiss(cause error, chosen func(*batch) bool) {
	var dismissed []waiter
	in.mu.Lock()
	for _, b := range []*batch{in.writing, in.gathering} {
		if b != nil && chosen(b) {
			dismissed, b.waiters = append(dismissed, b.waiters...), nil
		}
	}
	in.room.Broadcast()
	in.mu.Unlock()
	for _, w := range dismissed {
		w.done(nil, cause)
	}
}
