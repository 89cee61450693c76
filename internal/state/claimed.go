package state

import (
	"errors"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
)

// ErrNoMessage means that a position which a client gave is not a message's.
var ErrNoMessage = errors.New("no message is at that position")

// claim returns the record at a position that only a client vouches for.
// Even with a good checksum, it may be part of some message's body.
func (r *Reader) claim(position int64) (record.Raw, error) {
	r.state.mu.RLock()
	room := min(r.state.end-position, record.MaxBytes)
	r.state.mu.RUnlock()
	if position < 0 || room < record.HeaderBytes {
		return nil, ErrNoMessage
	}
	read := func(size int) (err error) {
		r.data, err = r.state.config.CommitLog.Gather(r.data[:0], []commitlog.Extent{{Start: position, Size: size}})
		return err
	}
	err := read(record.HeaderBytes)
	if errors.Is(err, commitlog.ErrExpired) {
		return nil, err
	}
	if err == nil && int64(record.Size(r.data)) <= room && read(record.Size(r.data)) == nil {
		if raw, err := record.Check(r.data); err == nil {
			return raw, nil
		}
	}
	return nil, ErrNoMessage
}

// Claimed returns what reads as a message at a client's position, or ErrNoMessage or
// commitlog.ErrExpired. It is fit to word a refusal with, but not to act on.
func (r *Reader) Claimed(position int64) (*record.Message, error) {
	raw, err := r.claim(position)
	if err != nil {
		return nil, err
	}
	if raw.Decode(&r.message) != nil {
		return nil, ErrNoMessage
	}
	return &r.message, nil
}

// Delivered returns the message that consumers know by a position, if a queue points back at that position.
func (r *Reader) Delivered(position int64) (*record.Message, error) {
	q, err := r.delivered(position)
	if err != nil {
		return nil, err
	}
	return r.Message(q.Body, q.Size)
}

func (r *Reader) delivered(position int64) (Queued, error) {
	queue, err := r.queueClaimedAt(position)
	if err != nil {
		return Queued{}, err
	}
	r.state.mu.RLock()
	exists := r.state.topics.Has(queue)
	r.state.mu.RUnlock()
	if !exists {
		return Queued{}, ErrNoMessage
	}
	return r.state.queuedBy(queue, position)
}

// queueClaimedAt returns the queue that the record at a position says it put a message in.
func (r *Reader) queueClaimedAt(position int64) (consumequeue.ID, error) {
	raw, err := r.claim(position)
	if err != nil {
		return 0, err
	}
	var (
		fire     record.Fire
		decision record.Decision
	)
	switch {
	case raw.Type() == record.TypeFire && raw.Decode(&fire) == nil:
		return consumequeue.ID(fire.Queue), nil
	case raw.Type() == record.TypeDecision && raw.Decode(&decision) == nil:
		return consumequeue.ID(decision.Queue), nil
	case raw.Decode(&r.message) != nil:
		return 0, ErrNoMessage
	}
	if queue, exists := r.state.Topic(r.message.Topic).Queue(r.message.QueueID); exists {
		return queue, nil
	}
	return 0, ErrNoMessage
}
