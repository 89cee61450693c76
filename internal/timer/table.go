// Package timer keeps the messages that wait for a time, and finds them by key so that they can be cancelled.
package timer

import (
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Timer is a message that enters its queue when it is due.
type Timer struct {
	record.TimerRef
	held.Message
}

// The columns of a timer's row.
const (
	dueColumn = iota
	idColumn
	carriedColumn // how far its body lies after its id
	sizeColumn
	tagColumn
	queueColumn
)

func (t Timer) row() row {
	return row{t.Due, t.ID, t.Body - t.ID, int64(t.Size), int64(t.Tag), int64(t.Queue)}
}

func (b *block) ref(i int) record.TimerRef {
	return record.TimerRef{Due: b.value(i, dueColumn), ID: b.value(i, idColumn)}
}

func (b *block) timer(i int) Timer {
	ref := b.ref(i)
	return Timer{ref, held.Message{
		Body: ref.ID + b.value(i, carriedColumn), Size: uint32(b.value(i, sizeColumn)),
		Tag: uint32(b.value(i, tagColumn)), Queue: consumequeue.ID(b.value(i, queueColumn)),
	}}
}

// Table holds pending timers. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	pending blocks            // in the order that they fire in
	firsts  []record.TimerRef // of each block, side by side, so that a search misses the processor's cache less
	length  int
	Keys    Keys
}

// search returns where a timer is or belongs.
func (t *Table) search(ref record.TimerRef) (at, i int, found bool) {
	if t.length == 0 {
		return 0, 0, false
	}
	// Most timers come at the end, and go from the front.
	if at = len(t.pending) - 1; t.pending[at].ref(t.pending[at].count-1).Compare(ref) < 0 {
		return at, t.pending[at].count, false
	}
	if order := t.firsts[0].Compare(ref); order >= 0 {
		return 0, 0, order == 0
	}
	at = sort.Search(len(t.firsts), func(at int) bool { return t.firsts[at].Compare(ref) > 0 }) - 1
	i, found = sort.Find(t.pending[at].count, func(i int) int { return ref.Compare(t.pending[at].ref(i)) })
	return at, i, found
}

func (t *Table) set(at int, b *block) { t.pending[at], t.firsts[at] = b, b.ref(0) }

func (t *Table) insert(at int, b *block) {
	t.pending, t.firsts = slices.Insert(t.pending, at, b), slices.Insert(t.firsts, at, b.ref(0))
}

// Add adds a timer that is not pending.
func (t *Table) Add(timer Timer) {
	at, i, _ := t.search(timer.TimerRef)
	switch t.length++; {
	case t.length == 1:
		t.insert(0, pack(timer.row()))
	case t.pending[at].count < blockRows:
		t.set(at, t.pending[at].with(i, timer.row()))
	default:
		// Splitting where the timer goes leaves a full block behind a run of ascending ones.
		rows, split := slices.Insert(t.pending[at].appendRows(make([]row, 0, blockRows+1)), i, timer.row()), max(i, blockRows/2)
		t.set(at, pack(rows[:split]...))
		t.insert(at+1, pack(rows[split:]...))
	}
}

// Find returns a timer, if it is pending.
func (t *Table) Find(ref record.TimerRef) (Timer, bool) {
	if at, i, found := t.search(ref); found {
		return t.pending[at].timer(i), true
	}
	return Timer{}, false
}

// Has reports whether a timer is pending.
func (t *Table) Has(ref record.TimerRef) bool {
	_, _, found := t.search(ref)
	return found
}

// Remove takes out a timer, if it is pending.
func (t *Table) Remove(ref record.TimerRef) (Timer, bool) {
	at, i, found := t.search(ref)
	if !found {
		return Timer{}, false
	}
	timer := t.pending[at].timer(i)
	switch t.length--; {
	case t.pending[at].count > 1:
		t.set(at, t.pending[at].without(i))
	case at == 0:
		t.pending[0], t.pending, t.firsts = nil, t.pending[1:], t.firsts[1:]
	default:
		t.pending, t.firsts = slices.Delete(t.pending, at, at+1), slices.Delete(t.firsts, at, at+1)
	}
	return timer, true
}

// Move points a timer at a copy of its body, if it is pending.
func (t *Table) Move(ref record.TimerRef, body int64) {
	if timer, pending := t.Remove(ref); pending {
		timer.Body = body
		t.Add(timer)
	}
}

// Len returns how many timers are pending.
func (t *Table) Len() int { return t.length }

// All yields the timers in the order that they fire in. The table must not change meanwhile.
func (t *Table) All() iter.Seq[Timer] {
	return t.From(record.TimerRef{Due: math.MinInt64, ID: math.MinInt64})
}

// From is All from a timer on, which need not be pending.
func (t *Table) From(ref record.TimerRef) iter.Seq[Timer] {
	return func(yield func(Timer) bool) {
		for at, i, _ := t.search(ref); at < len(t.pending); at, i = at+1, 0 {
			for b := t.pending[at]; i < b.count; i++ {
				if !yield(b.timer(i)) {
					return
				}
			}
		}
	}
}

// StoredBefore yields the timers whose bodies lie before a position. Later changes to the table do not reach it.
func (t *Table) StoredBefore(position int64) iter.Seq[Timer] {
	var likely blocks
	for _, b := range t.pending {
		if b.floor[idColumn]+b.floor[carriedColumn] < position {
			likely = append(likely, b)
		}
	}
	likely = likely.snapshot()
	return func(yield func(Timer) bool) {
		for _, b := range likely {
			for i := range b.count {
				if timer := b.timer(i); timer.Body < position && !yield(timer) {
					return
				}
			}
		}
	}
}

// Snapshot returns a copy to read while the table goes on changing. It copies no timers, and counts as a read.
func (t *Table) Snapshot() *Table {
	return &Table{pending: t.pending.snapshot(), firsts: slices.Clone(t.firsts), length: t.length, Keys: t.Keys.snapshot()}
}

// CodedBytes returns about how long Code's layout is.
func (t *Table) CodedBytes() int {
	sum := t.pending.bytes()
	for _, shard := range t.Keys.shards {
		sum += shard.bytes()
	}
	return sum
}

// Code is the table's layout in a checkpoint.
func (t *Table) Code(c *codec.Codec) {
	if t.pending.code(c); c.Reading() {
		t.firsts, t.length = nil, 0
		before := record.TimerRef{Due: math.MinInt64, ID: math.MinInt64}
		for _, b := range t.pending {
			for i := range b.count {
				ref := b.ref(i)
				c.Require(before.Compare(ref) <= 0)
				before = ref
			}
			t.firsts, t.length = append(t.firsts, b.ref(0)), t.length+b.count
		}
	}
	t.Keys.code(c)
}
