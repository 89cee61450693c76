package state

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/topic"
	"github.com/escrowmq/escrowmq/txn"
)

// ErrNoQueue is the outcome of a message whose queue did not exist when its turn came.
var ErrNoQueue = errors.New("the queue does not exist")

// Effects is what one entry did. It is valid until the next Apply.
type Effects struct {
	Outcomes []Outcome     // one for each record, in order
	Grown    []topic.Queue // the queues that got messages, each once
	Rerouted []string      // the topics whose routes may have changed
	Halves   []HalfChange  // in order
	FirstDue int64         // the earliest of the timers that it added, or 0
	Handoffs bool          // whether it added any
	Fired    []int64       // how many milliseconds late each timer that it fired was
	Buried   []string      // the group of each new dead letter
}

// Outcome is what came of one record, as its writer needs to know it.
type Outcome struct {
	// Receipt is the record's own or, for a message that repeats an earlier one, the earlier one's.
	dedup.Receipt
	// Missed means that the timer, the shelved message or the delivery that the record named was no longer there.
	Missed bool
	// NotYetDue means that a timer which was missed cannot have fired, so that it never will.
	NotYetDue bool
	// Unblocked means that a pop which found nothing in the queue should look again.
	Unblocked bool
	Decision  txn.Result // if it was a decision
	Err       error      // if it was refused
}

// HalfChange says that a half was opened, got a new time for its next check, or was settled.
type HalfChange struct {
	ID      int64
	Half    txn.Half
	Settled bool
	// These are set if it was settled.
	Committed bool
	Topic     string
}

func (e *Effects) reset() {
	*e = Effects{Outcomes: e.Outcomes[:0], Grown: e.Grown[:0], Rerouted: e.Rerouted[:0], Halves: e.Halves[:0], Fired: e.Fired[:0]}
}
