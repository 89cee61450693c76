package broker

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// endTransaction logs a decision. It does not look at the half first: only the order of
// the log can settle a race, so all judging is left to apply.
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
		b.decide(r.from, r.to, d)
	case protocol.TransactionUnknown:
		succeed(r.to)
	default:
		return protocol.Errorf(protocol.BadParameter, "commitOrRollback is %d, but must be 8 (commit), 12 (rollback) or 0 (unknown)", verdict)
	}
	return nil
}

func (b *Broker) decide(from *session.Session, to remoting.Responder, d record.Decision) {
	b.replica.Submit(record.Append(make([]byte, 0, 64), &d), urgencyFor(to), func(outcomes []state.Outcome, err error) {
		if err != nil {
			b.refuse(from, protocol.EndTransaction, to, unwritten(err))
			return
		}
		switch result := outcomes[0].Decision; result {
		case txn.Committed, txn.RolledBack, txn.Deferred, txn.Unchanged:
			succeed(to)
		default:
			b.reviewLater(lateDecision{from: from, to: to, Decision: d, result: result})
		}
	})
}

// lateDecision is one that found no open half of its own.
type lateDecision struct {
	record.Decision
	from   *session.Session
	to     remoting.Responder
	result txn.Result
}

// reviewLater takes the review, which reads the log, out of the writer's way.
func (b *Broker) reviewLater(d lateDecision) {
	if d.result == txn.Repeated && !d.to.Awaited() {
		return
	}
	b.reviews.Go(func() {
		if err := b.review(d); err != nil {
			b.refuse(d.from, protocol.EndTransaction, d.to, err)
		} else {
			succeed(d.to)
		}
	})
}

func (b *Broker) review(d lateDecision) error {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m := reader.Claimed(d.Half)
	switch {
	case m == nil || !m.IsHalf() || m.Half.Identity != d.Identity:
		return protocol.Errorf(protocol.IllegalOperation, "no half message with this id and producer group is at position %d", d.Half)
	case d.result == txn.Forgotten:
		return protocol.Errorf(protocol.IllegalOperation, "the transaction was settled long ago, and nothing has changed")
	case d.result == txn.Repeated:
		return nil
	}
	earlier, late := "committed", "rollback"
	if d.Commit {
		earlier, late = "rolled back", "commit"
	}
	b.log.Error("contrary decision: the transaction was already "+earlier, "decision", late, "client", d.from.Address,
		"group", m.Half.Group, "topic", m.Topic, "id", m.Properties.Get(message.PropertyID),
		"keys", m.Properties.Get(message.PropertyKeys), "position", d.Half, "count", b.contraryDecisions.Add(1))
	return protocol.Errorf(protocol.IllegalOperation, "the transaction was already %s, so this %s changes nothing", earlier, late)
}

// urgencyFor lets a write that nobody waits for share another's sync.
func urgencyFor(to remoting.Responder) replica.Urgency {
	if to.Awaited() {
		return replica.Prompt
	}
	return replica.Lazy
}
