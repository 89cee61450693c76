package state

import (
	"iter"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Reader reads messages from the log, reusing its memory: each is valid until the next.
// Damage is reported as a *commitlog.CorruptionError, never returned as data. It is for one goroutine.
type Reader struct {
	state   *State
	extents []commitlog.Extent
	data    []byte
	message record.Message
	err     error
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
			if rest = rest[len(raw):]; !yield(i, &r.message) {
				return
			}
		}
	}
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

// Claimed is Message for a position on a client's word alone: it returns nil unless the
// bytes there read as a message. Even then they may be part of another message's body.
func (r *Reader) Claimed(position int64) *record.Message {
	r.state.mu.RLock()
	room := min(r.state.end-position, record.MaxBytes)
	r.state.mu.RUnlock()
	if position < 0 || room < record.HeaderBytes {
		return nil
	}
	header, err := r.state.config.CommitLog.Gather(nil, []commitlog.Extent{{Start: position, Size: record.HeaderBytes}})
	if err != nil || int64(record.Size(header)) > room {
		return nil
	}
	m, _ := r.Message(position, uint32(record.Size(header)))
	return m
}
