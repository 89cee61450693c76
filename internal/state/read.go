package state

import (
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Bounds returns the offset of a queue's oldest message, and the offset that its next will get.
func (s *State) Bounds(queue consumequeue.ID) (oldest, end int64) { return 0, s.queues.End(queue) }

// Entries is consumequeue.Index.Read.
func (s *State) Entries(queue consumequeue.ID, offset int64, limit int, buffer []consumequeue.Entry) (int64, []consumequeue.Entry, error) {
	first, entries, err := s.queues.Read(queue, offset, limit, buffer)
	return first, entries, s.mend(err)
}

// OffsetAt returns the offset of the first message that entered a queue at or after a time, or the queue's end.
func (s *State) OffsetAt(queue consumequeue.ID, time int64) (int64, error) {
	oldest, _ := s.Bounds(queue)
	offset, err := s.queues.Search(queue, oldest, func(e consumequeue.Entry) bool { return e.Time >= time })
	return offset, s.mend(err)
}

// mend has a damaged index file rebuilt, so that trying again will soon succeed.
func (s *State) mend(err error) error {
	damage, ok := errors.AsType[*consumequeue.FileError](err)
	if !ok {
		return err
	}
	s.chores.add(damage.Segment, func() error { return s.rebuild(damage.Segment) })
	return fmt.Errorf("%w; it is being rebuilt", err)
}

// Reader reads messages from the log, reusing its memory. It is for one goroutine.
type Reader struct {
	state   *State
	scratch []byte
	message record.Message
}

// NewReader returns a Reader.
func (s *State) NewReader() *Reader { return &Reader{state: s} }

// Message returns the message at a position that a queue or a table points to. It is valid
// until the next call. Damage is reported as a *commitlog.CorruptionError, never returned as data.
func (r *Reader) Message(position int64, size uint32) (*record.Message, error) {
	log := r.state.config.CommitLog
	data, err := log.Read(position, int(size), &r.scratch)
	if err != nil {
		return nil, err
	}
	raw, err := record.Check(data)
	if err == nil {
		err = raw.Decode(&r.message)
	}
	if err != nil {
		return nil, log.Damaged(position, err)
	}
	return &r.message, nil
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
	header, err := r.state.config.CommitLog.Read(position, record.HeaderBytes, &r.scratch)
	if err != nil || int64(record.Size(header)) > room {
		return nil
	}
	m, _ := r.Message(position, uint32(record.Size(header)))
	return m
}
