package replica

import (
	"errors"
	"slices"

	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

// The errors that a write can end with, besides a failure of the disk.
var (
	ErrNotMaster = errors.New("the broker's group has no master at the moment; nothing was stored")
	ErrStalled   = errors.New("the broker's disk or its slaves are not responding; nothing was stored")
	ErrOverdue   = errors.New("the broker's disk or its slaves are not responding; the write may yet be stored")
	ErrStopped   = errors.New("the broker is stopping; the write may have been stored")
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

// Submit adds encoded records to the next entry, which keeps them together and in the order of
// the calls. It copies them, and blocks only while the disk is far behind. done may be nil.
func (r *Replica) Submit(records []byte, urgency Urgency, done Done) {
	r.submit(records, urgency, false, done)
}

// SubmitFirst is Submit for decisions, which still find room when other writes have to wait for it.
func (r *Replica) SubmitFirst(records []byte, urgency Urgency, done Done) {
	r.submit(records, urgency, true, done)
}

func (r *Replica) submit(records []byte, urgency Urgency, isFirst bool, done Done) {
	if err := r.intake.add(records, urgency, isFirst, done); err != nil && done != nil {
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
