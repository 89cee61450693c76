// Package timer keeps the messages that wait for a time, and finds them by key so that they can be cancelled.
package timer

import (
	"iter"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/ordered"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Timer is a message that enters its queue when it is due.
type Timer struct {
	record.TimerRef
	held.Message
}

// Compare orders timers as they fire.
func (t Timer) Compare(other Timer) int { return t.TimerRef.Compare(other.TimerRef) }

// Table holds pending timers. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	pending ordered.List[Timer]
	Keys    Keys
}

// Add adds a timer.
func (t *Table) Add(timer Timer) { t.pending.Insert(timer) }

// Find returns a pending timer, or nil.
func (t *Table) Find(ref record.TimerRef) *Timer { return t.pending.Find(Timer{TimerRef: ref}) }

// Remove takes out a timer, if it is pending.
func (t *Table) Remove(ref record.TimerRef) (Timer, bool) {
	return t.pending.Remove(Timer{TimerRef: ref})
}

// Len returns how many timers are pending.
func (t *Table) Len() int { return t.pending.Len() }

// All yields the timers in the order that they fire in.
func (t *Table) All() iter.Seq[Timer] { return t.pending.All() }

// From is All from a timer on, which need not be pending.
func (t *Table) From(ref record.TimerRef) iter.Seq[Timer] {
	return t.pending.From(Timer{TimerRef: ref})
}

// Code is the table's layout in a checkpoint.
func (t *Table) Code(c *codec.Codec) {
	t.pending.Code(c, func(timer, before *Timer) {
		c.Delta(&timer.Due, before.Due)
		c.Delta(&timer.ID, before.ID)
		timer.Code(c, timer.ID)
	})
	t.Keys.code(c)
}
