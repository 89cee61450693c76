package broker

import (
	"cmp"
	"errors"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// endTransaction logs a decision. It does not judge it: only the order of
// the log can settle a race.
func (b *Broker) endTransaction(r request) error {
	header := protocol.ReadHeader(r.Command)
	var (
		half, group  = header.Int64("commitLogOffset"), header.Text("producerGroup")
		verdict      = header.Int32("commitOrRollback")
		answersCheck = header.Bool("fromTransactionCheck")
		id           = cmp.Or(header.OptionalText("msgId"), header.OptionalText("transactionId"))
	)
	if err := header.Err(); err != nil {
		return err
	}
	d := record.Decision{Half: half, Identity: txn.Identity(group, id), Commit: verdict == protocol.TransactionCommit}
	if answersCheck {
		now := b.now()
		d.GraceEnd = now.Add(b.config.RollbackGrace).UnixMilli()
		b.checks.answered(half, now)
	}
	switch verdict {
	case protocol.TransactionCommit, protocol.TransactionRollback:
		b.decide(r.caller, d)
	case protocol.TransactionUnknown:
		succeed(r.to)
	default:
		return protocol.Errorf(protocol.BadParameter, "commitOrRollback is %d, but must be 8 (commit), 12 (rollback) or 0 (unknown)", verdict)
	}
	return nil
}

func (b *Broker) decide(c caller, d record.Decision) {
	records := b.prepareCommit(make([]byte, 0, 64), &d)
	b.replica.Submit(record.Append(records, &d), urgencyFor(c.to), func(outcomes []state.Outcome, err error) {
		if err != nil {
			b.answer(c, unwritten(err))
			return
		}
		switch result := outcomes[len(outcomes)-1].Decision; {
		case result.FoundHalf() || result == txn.Repeated && !c.to.Awaited():
			succeed(c.to)
		default: // The review reads the log, which the writer must not wait for.
			go func() { b.answer(c, b.review(c, d, result)) }()
		}
	})
}

// prepareCommit names a commit's queue. It brings an old half forward too, so that the queue does not point far back.
func (b *Broker) prepareCommit(records []byte, d *record.Decision) []byte {
	half, open := b.state.Half(d.Half)
	if d.Queue = uint32(half.Queue); !d.Commit || !open || !b.state.IsFar(half.Body) || !b.disk.hasRoomForCopies() {
		return records
	}
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	records, err := reader.AppendCarries(records, held.Item{ID: d.Half, Message: half.Message})
	if err != nil {
		b.log.Error("committing a half whose message cannot be read", "error", err)
	}
	return records
}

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
		"keys", m.Properties.Get(message.PropertyKeys), "position", d.Half, "count", b.contraryDecisions.Add(1))
	return protocol.Errorf(protocol.IllegalOperation, "the transaction was already %s, so this %s changes nothing", earlier, late)
}
