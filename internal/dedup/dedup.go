// Package dedup remembers recent messages, by key or by their producer's count, so that a repeat
// gets the first one's receipt and is not stored.
package dedup

import (
	"github.com/zeebo/xxh3"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/record"
)

// MaxKeys bounds a Window: past it, the oldest keys are forgotten early.
const MaxKeys = 1_000_000

// Key returns the 128 bits that stand for a key within a scope, such as a topic.
func Key(scope, key string) [2]uint64 {
	sum := xxh3.HashString128Seed(key, xxh3.HashString(scope))
	return [2]uint64{sum.Hi, sum.Lo}
}

// Receipt is what the sender of a message was told.
type Receipt struct {
	Position int64
	Offset   int64 // in the queue, if it went straight there
	Due      int64 // if it is a timer
	QueueID  int32
}

func (r *Receipt) code(c *codec.Codec, nearPosition int64) {
	c.Delta(&r.Position, nearPosition)
	codec.Int(c, &r.Offset)
	codec.Int(c, &r.Due)
	codec.Int(c, &r.QueueID)
}

type entry struct {
	Receipt
	key   [2]uint64
	until int64
}

// Window holds the keys that still count. The zero Window is empty. It is not safe for concurrent use.
type Window struct {
	entries []entry           // oldest first
	dropped int               // how many came before entries[0]
	numbers map[[2]uint64]int // of each key's latest entry, counted from the very first
}

// Find returns the receipt of an earlier message with d's key.
func (w *Window) Find(d record.Dedup, now int64) (Receipt, bool) {
	if d.WindowMillis == 0 {
		return Receipt{}, false
	}
	number, found := w.numbers[d.Key]
	if !found {
		return Receipt{}, false
	}
	e := &w.entries[number-w.dropped]
	return e.Receipt, e.until > now
}

// Add remembers a message's receipt, if it has a key.
func (w *Window) Add(d record.Dedup, receipt Receipt, now int64) {
	if d.WindowMillis == 0 {
		return
	}
	w.entries = append(w.entries, entry{Receipt: receipt, key: d.Key, until: now + d.WindowMillis})
	w.index(len(w.entries) - 1)
	w.Expire(now)
}

func (w *Window) index(i int) {
	if w.numbers == nil {
		w.numbers = map[[2]uint64]int{}
	}
	w.numbers[w.entries[i].key] = w.dropped + i
}

// Expire forgets the keys whose time is up.
func (w *Window) Expire(now int64) {
	for len(w.entries) > 0 && (w.entries[0].until <= now || len(w.entries) > MaxKeys) {
		if key := w.entries[0].key; w.numbers[key] == w.dropped {
			delete(w.numbers, key)
		}
		w.entries, w.dropped = w.entries[1:], w.dropped+1
	}
	if len(w.entries) == 0 && w.dropped > 0 {
		*w = Window{} // A map never shrinks.
	}
}

// Code is the window's layout in a checkpoint.
func (w *Window) Code(c *codec.Codec) {
	var before entry
	codec.Slice(c, &w.entries, func(e *entry, c *codec.Codec) {
		c.Hash128(&e.key)
		c.Delta(&e.until, before.until)
		e.code(c, before.Position)
		before = *e
	})
	for i := 0; c.Reading() && i < len(w.entries); i++ {
		w.index(i)
	}
}
