package broker

import (
	"errors"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// review returns the answer to a decision that found no open half of its own.
func (b *Broker) review(c caller, d record.Decision, result txn.Result) error {
	b.reviewing.Lock() // One at a time bounds their memory.
	defer b.reviewing.Unlock()
	if result == txn.Contrary { // The rollback may have been on its way when this commit was submitted.
		if records := b.appendReopening(nil, &d); len(records) > 0 {
			if _, err := b.replica.Await(records, replica.Prompt); err != nil {
				b.log.Error("cannot keep the message of a late commit", "position", d.Half, "error", err)
			}
		}
	}
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m, err := reader.Settled(d.Half)
	if errors.Is(err, commitlog.ErrExpired) && result != txn.Mismatched {
		m, err = &record.Message{Half: record.Half{Identity: d.Identity}}, nil // It is past checking, and past describing.
	}
	switch {
	case err != nil || m.Half.Identity != d.Identity:
		return errNoHalf(d.Half)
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
	return protocol.Errorf(protocol.IllegalOperation, "the transaction was already %s, so this %s changes nothing", earlier, late)
}

func errNoHalf(position int64) error {
	return protocol.Errorf(protocol.IllegalOperation, "no half message with this id and producer group is at position %d", position)
}

// appendReopening keeps the message of a commit that comes after a final rollback. Its sender's database
// may well have committed, so it becomes a half again, which an operator can republish or dismiss.
func (b *Broker) appendReopening(records []byte, d *record.Decision) []byte {
	if !d.Commit || !b.state.MayReopen(d.Half) {
		return records
	}
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	mentions, _ := reader.Mentions(d.Half) // Without them, the operator is asked about one that may have been cancelled.
	if slices.ContainsFunc(mentions, func(m state.Mention) bool { return m.Record.Type() == record.TypeCancel }) {
		return records
	}
	m, err := reader.Settled(d.Half)
	if err != nil || m.Half.Identity != d.Identity { // The review says so.
		return records
	}
	m.Half.Reopens, m.Half.Fingerprint[1] = d.Half, uint64(d.Half) // A client's retry must not be taken for it.
	return record.Append(records, m)
}
