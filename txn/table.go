// Package txn holds the rules of transactional messages, and does no I/O.
//
// A Table is the part that lasts: which halves are open, and what a decision does to them.
// It changes only by records of the log, so it is the same on every replica. A Schedule is
// the part that only a master has: whom to ask about an open half, and when.
//
// A half is known by the position of its record. Times are epoch milliseconds.
package txn

import (
	"iter"
	"maps"
	"unique"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Half is an undecided transaction's message.
type Half struct {
	held.Message
	Group   unique.Handle[string]
	CheckAt int64 // it is not asked about before this
	// Provisional is set once a check has been answered with a rollback. CheckAt is then
	// the end of the grace period.
	Provisional bool
	Parked      bool
	// IsLate marks the copy of a half whose commit came after its final rollback. Only an operator decides it.
	IsLate bool

	// What a commit leads to, besides the queue.
	Due       int64
	Dedup     record.Dedup
	Cancelled bool // its timer was, or it is only a cancellation: a commit delivers nothing
	Cancels   []record.TimerRef

	identity    uint64
	fingerprint [2]uint64
}

// Result is what came of a decision.
type Result uint8

// The results. Only the first three change anything.
const (
	Committed  Result = iota + 1
	RolledBack        // for good
	Deferred          // rolled back provisionally
	Unchanged         // a further rollback within the grace period
	Mismatched        // the half is open, but has another id or group
	// The last three mean that no half is open at that position. Whether one ever was,
	// only the log knows; if so, they compare this decision with the one that settled it.
	Repeated
	Contrary
	Forgotten // it was settled too long ago to tell
)

// FoundHalf reports whether the decision was about an open half.
func (r Result) FoundHalf() bool { return r <= Unchanged }

// Table holds the open halves. It is not safe for concurrent use.
type Table struct {
	open          map[int64]*Half // each is replaced and never changed, since snapshots share it
	byFingerprint map[[2]uint64]int64
	rollbacks     rollbacks
}

// NewTable returns an empty Table.
func NewTable() *Table {
	return &Table{open: map[int64]*Half{}, byFingerprint: map[[2]uint64]int64{}}
}

// Get returns an open half.
func (t *Table) Get(id int64) (Half, bool) {
	if half := t.open[id]; half != nil {
		return *half, true
	}
	return Half{}, false
}

func (t *Table) put(id int64, half Half) { t.open[id] = &half }

// Snapshot returns a copy on which Code can run while the table goes on changing. It copies no halves.
func (t *Table) Snapshot() *Table {
	return &Table{open: maps.Clone(t.open), rollbacks: t.rollbacks.clone()}
}

// Len returns how many halves are open.
func (t *Table) Len() int { return len(t.open) }

// All yields the open halves in no order. Later changes to the table do not reach it.
func (t *Table) All() iter.Seq2[int64, Half] {
	open := maps.Clone(t.open)
	return func(yield func(int64, Half) bool) {
		for id, half := range open {
			if !yield(id, *half) {
				return
			}
		}
	}
}

// Open adds the half message stored at m.Body, and returns its id. If it repeats a half
// that is still open, that one stands for both and its id is returned.
func (t *Table) Open(m held.Message, r *record.Message) (int64, Half) {
	id, repeated := t.byFingerprint[r.Half.Fingerprint]
	var half Half
	if repeated {
		half = *t.open[id]
	} else {
		id = m.Body
		half = Half{
			Message: m, Group: unique.Make(r.Half.Group), Due: r.Due, Dedup: r.Dedup,
			Cancelled: r.Half.IsCancellation, Cancels: r.Half.Timers, IsLate: r.Half.Reopens != 0,
			identity: r.Half.Identity, fingerprint: r.Half.Fingerprint,
		}
		t.byFingerprint[half.fingerprint] = id
	}
	// A sender that retries has yet to run its transaction, so earlier answers say nothing about it.
	half.CheckAt, half.Provisional = r.Half.CheckAt, false
	t.put(id, half)
	return id, half
}

// MayReopen reports whether a half was rolled back for good, and has not been reopened.
func (t *Table) MayReopen(id int64) bool {
	reopened, rolledBack := t.rollbacks.has[id]
	return rolledBack && !reopened
}

// Reopen is MayReopen, and makes that false from now on.
func (t *Table) Reopen(id int64) (may bool) {
	if may = t.MayReopen(id); may {
		t.rollbacks.has[id] = true
	}
	return may
}

// Decide applies a decision. It returns the half too, if it was open.
func (t *Table) Decide(d *record.Decision) (Result, Half) {
	half, open := t.Get(d.Half)
	answersCheck := d.GraceEnd != 0
	switch {
	case !open:
		return t.rollbacks.compare(d), Half{}
	case d.Identity != half.identity:
		return Mismatched, half
	case d.Commit:
		t.close(d.Half, half)
		return Committed, half

	// A checker that only reads sees no row while the sender's transaction is still open.
	// So the sender's commit must still be able to win, and since that commit can be lost,
	// only a second rollback, after the grace period, is believed.
	case answersCheck && !half.Provisional:
		half.CheckAt, half.Provisional = d.GraceEnd, true
		t.put(d.Half, half)
		return Deferred, half
	case answersCheck && d.By.At < half.CheckAt:
		return Unchanged, half

	default:
		t.close(d.Half, half)
		t.rollbacks.add(d.Half)
		return RolledBack, half
	}
}

func (t *Table) close(id int64, half Half) {
	delete(t.open, id)
	delete(t.byFingerprint, half.fingerprint)
}

// Change changes a half's exported fields, and reports whether it is open.
func (t *Table) Change(id int64, change func(*Half)) bool {
	half, open := t.Get(id)
	if open {
		change(&half)
		t.put(id, half)
	}
	return open
}

// CodedBytes returns about how long Code's layout is.
func (t *Table) CodedBytes() int { return 64 * len(t.open) }

// Code is the table's layout in a checkpoint.
func (t *Table) Code(c *codec.Codec) {
	codec.Map(c, &t.open, func(id *int64, half **Half) {
		if codec.Int(c, id); c.Reading() {
			*half = new(Half)
		}
		if (*half).code(c, *id); c.Reading() {
			t.byFingerprint[(*half).fingerprint] = *id
		}
	})
	c.Require(len(t.byFingerprint) == len(t.open))
	t.rollbacks.code(c)
}

func (h *Half) code(c *codec.Codec, id int64) {
	h.Code(c, id)
	codec.Int(c, &h.Due)
	h.Dedup.Code(c)
	c.Bool(&h.Cancelled)
	record.CodeTimers(&h.Cancels, c)
	c.Name(&h.Group)
	codec.Int(c, &h.CheckAt)
	c.Bool(&h.Provisional)
	c.Bool(&h.Parked)
	c.Bool(&h.IsLate)
	c.Hash64(&h.identity)
	c.Hash128(&h.fingerprint)
}
