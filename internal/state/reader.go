package state

import (
	"cmp"
	"iter"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Reader reads messages from the log, reusing its memory: each is valid until the next.
// Damage is reported as a *commitlog.CorruptionError, never returned as data. It is for one goroutine.
type Reader struct {
	state   *State
	extents []commitlog.Extent
	data    []byte
	raw     record.Raw // of message
	message record.Message
	err     error

	headBytes int // how much the properties took last time
}

// NewReader returns a Reader.
func (s *State) NewReader() *Reader { return &Reader{state: s} }

// Messages yields the messages of some entries, by their index. It reads them all at
// once, which is much faster than one by one. If it stops short, Err says why.
func (r *Reader) Messages(entries []consumequeue.Entry) iter.Seq2[int, *record.Message] {
	return func(yield func(int, *record.Message) bool) {
		r.extents = r.extents[:0]
		for _, e := range entries {
			r.extents = append(r.extents, commitlog.Extent{Start: e.Body, Size: int(e.Size)})
		}
		log := r.state.config.CommitLog
		r.data, r.err = log.Gather(r.data[:0], r.extents)
		for i, rest := 0, r.data; len(rest) > 0; i++ {
			raw, err := record.Check(rest[:entries[i].Size])
			if err == nil {
				err = raw.Decode(&r.message)
			}
			if err != nil {
				r.err = log.Damaged(entries[i].Body, err)
				return
			}
			if r.raw, rest = raw, rest[len(raw):]; !yield(i, &r.message) {
				return
			}
		}
	}
}

// Screen reads just the properties of some entries' messages, and sets wanted to what
// keep says of each. A message that cannot be judged that way is wanted, and so is read whole.
func (r *Reader) Screen(entries []consumequeue.Entry, wanted []bool, keep func(message.Properties) bool) {
	const slack = 24 // for properties that are a little longer than the last
	headBytes, longest := r.headBytes+slack, 0
	r.extents = r.extents[:0]
	for i, e := range entries {
		if wanted[i] {
			r.extents = append(r.extents, commitlog.Extent{Start: e.Body, Size: min(int(e.Size), headBytes)})
		}
	}
	r.data, _ = r.state.config.CommitLog.Gather(r.data[:0], r.extents)
	for i, rest := 0, r.data; len(rest) > 0; i++ {
		if wanted[i] {
			size := min(int(entries[i].Size), headBytes)
			properties, needed, ok := record.PropertiesIn(rest[:size])
			wanted[i], longest, rest = !ok || keep(properties), max(longest, needed), rest[size:]
		}
	}
	r.headBytes = cmp.Or(longest, r.headBytes)
}

// Err returns the error that ended Messages, or nil.
func (r *Reader) Err() error { return r.err }

// Message returns the message at a position that a queue or a table points to.
func (r *Reader) Message(position int64, size uint32) (*record.Message, error) {
	for _, m := range r.Messages([]consumequeue.Entry{{Body: position, Size: size}}) {
		return m, nil
	}
	return nil, r.err
}

// Held is Message for a held message.
func (r *Reader) Held(m held.Message) (*record.Message, error) { return r.Message(m.Body, m.Size) }

// AppendCarries appends a record that carries each of items forward. Those that
// cannot be read stay where they are, and the error is about the first of them.
func (r *Reader) AppendCarries(dst []byte, items ...held.Item) (_ []byte, failure error) {
	entries := make([]consumequeue.Entry, len(items))
	for i, item := range items {
		entries[i] = item.Entry(0, 0)
	}
	for next := 0; next < len(items); next++ {
		for range r.Messages(entries[next:]) {
			dst = record.Append(dst, &record.Carry{ID: items[next].ID, Message: r.raw})
			next++
		}
		failure = cmp.Or(failure, r.err)
	}
	return dst, failure
}
