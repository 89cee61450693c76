package broker

import (
	"errors"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/txn"
)

// review returns the answer to a decision that found no open half of its own.
func (b *Broker) review(c caller, d record.Decision, result txn.Result) error {
	b.reviewing.Lock() // One at a time bounds their memory.
	defer b.reviewing.Unlock()
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m, err := reader.Claimed(d.Half)
	if errors.Is(err, commitlog.ErrExpired) && result != txn.Mismatched {
		m, err = &record.Message{Half: record.Half{Identity: d.Identity}}, nil // It is past checking, and past describing.
	}
	switch {
	case err != nil || m.Half.Identity != d.Identity:
		return protocol.Errorf(protocol.IllegalOperation, "no half message with this id and producer group is at position %d", d.Half)
	case result == txn.Forgotten:
		return protocol.Errorf(protocol.IllegalOperation, "the transaction was settled long ago, and nothing has changed")
	case result == txn.Repeated:
		return nil
	}
	earlier, late := "committed", "rollback"
	if d.Commit {
		earlier, late = "rolled back", "commit"
	}
	b.log.Error("contrary decision: the transaction was already "+earlier, "decision", late, "client", c.from.Address,
		"group", m.Half.Group, "topic", m.Topic, "id", m.Properties.Get(message.PropertyID),
		"keys", m.Properties.Get(message.PropertyKeys), "position", d.Half)
	b.metrics.ContraryDecisions.Inc()
	if d.Commit && m.IsHalf() {
		if err := b.reopen(m, d.Half); err != nil {
			b.log.Error("cannot keep the message of a late commit", "position", d.Half, "error", err)
		}
	}
	return protocol.Errorf(protocol.IllegalOperation, "the transaction was already %s, so this %s changes nothing", earlier, late)
}

// reopen keeps the message of a commit that came after a final rollback. Its sender's database may well
// have committed, so it becomes a half again, which an operator can republish or dismiss.
func (b *Broker) reopen(m *record.Message, id int64) error {
	if !b.disk.hasRoomForCopies() {
		return b.errDiskShort()
	}
	m.Half.Reopens, m.Half.Fingerprint = id, [2]uint64{m.Half.Fingerprint[0], uint64(id)} // A client's retry must not be taken for it.
	return failureOf(b.replica.Await(record.Append(nil, m), replica.Prompt))
}
