package broker

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// endTransaction logs a decision. It does not judge it: only the order of the log can settle a race.
func (b *Broker) endTransaction(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, d := header.Text("producerGroup"), protocol.Decision{
		Position: header.Int64("commitLogOffset"), Verdict: header.Int32("commitOrRollback"),
		MessageID:    cmp.Or(header.OptionalText("msgId"), header.OptionalText("transactionId")),
		AnswersCheck: header.Bool("fromTransactionCheck"),
	}
	if err := header.Err(); err != nil {
		return err
	}
	caller := r.caller
	return b.decide(caller, group, []protocol.Decision{d}, func(refusals []error) { b.answer(caller, cmp.Or(refusals...)) })
}

// decideMany is the SDK's endTransaction.
func (b *Broker) decideMany(r request) error {
	var body protocol.Decisions
	if err := protocol.Unpack(r.Command, &body); err != nil {
		return err
	}
	to, results := r.to, make(protocol.Results, len(body.Decisions))
	return b.decide(r.caller, body.Group, body.Decisions, func(refusals []error) {
		for i, err := range refusals {
			results[i].Refusal = protocol.AsRefusal(err)
		}
		succeedWithResults(to, results)
	})
}

// loggedDecision is a decision on its way through the log.
type loggedDecision struct {
	record.Decision
	asked, end int // its place in the request, and where its record ends among those submitted
	result     txn.Result
}

// decide logs decisions, and gives answer a refusal or nil for each, or nothing if none was refused.
func (b *Broker) decide(c caller, group string, decisions []protocol.Decision, answer func(refusals []error)) error {
	records, logged := make([]byte, 0, 64*len(decisions)), make([]loggedDecision, 0, len(decisions))
	by, submitted, refusals := b.actor(c), 0, []error(nil)
	for i, asked := range decisions {
		d := record.Decision{
			Half: asked.Position, Identity: txn.Identity(group, asked.MessageID), Commit: asked.Verdict == protocol.TransactionCommit, By: by,
		}
		if !d.Commit && asked.Verdict != protocol.TransactionRollback && asked.Verdict != protocol.TransactionUnknown {
			return protocol.Errorf(protocol.BadParameter, "commitOrRollback is %d, but must be 8 (commit), 12 (rollback) or 0 (unknown)", asked.Verdict)
		}
		if err := b.checkDecider(c.account, d.Half); err != nil {
			refusals = append(refusals, make([]error, len(decisions)-len(refusals))...)
			refusals[i] = err
			continue
		}
		if asked.AnswersCheck {
			d.GraceEnd = by.At + b.config.RollbackGrace.Milliseconds()
			b.checks.answered(d.Half, b.now())
			b.metrics.CheckAnswers.Inc()
		}
		if asked.Verdict == protocol.TransactionUnknown || b.hooks.LosesDecision != nil && b.hooks.LosesDecision() {
			continue
		}
		start := len(records)
		records = record.Append(b.prepareCommit(records, &d), &d)
		submitted += record.Count(records[start:])
		logged = append(logged, loggedDecision{Decision: d, asked: i, end: submitted})
	}
	if len(logged) == 0 {
		answer(refusals)
		return nil
	}

	count := len(decisions)
	b.replica.SubmitFirst(records, urgencyFor(c.to), func(outcomes []state.Outcome, err error) {
		if err != nil {
			b.answer(c, unwritten(err))
			return
		}
		var doubtful []loggedDecision
		for _, d := range logged {
			if d.result = outcomes[d.end-1].Decision; !d.result.FoundHalf() && (d.result != txn.Repeated || c.to.Awaited()) {
				doubtful = append(doubtful, d)
			}
		}
		if len(doubtful) == 0 {
			answer(refusals)
			return
		}
		go func() { // A review reads the log, which the writer must not wait for.
			refusals := append(refusals, make([]error, count-len(refusals))...)
			for _, d := range doubtful {
				refusals[d.asked] = b.review(c, d.Decision, d.result)
			}
			answer(refusals)
		}()
	})
	return nil
}

// prepareCommit names a commit's queue. It brings an old half forward too, so that the queue does not point far back.
func (b *Broker) prepareCommit(records []byte, d *record.Decision) []byte {
	half, open := b.state.Half(d.Half)
	if !open && len(records) <= maxScanBytes {
		return b.appendReopening(records, d)
	}
	if d.Queue = uint32(half.Queue); !d.Commit || !open || !b.state.IsFar(half.Body) || !b.disk.hasRoomForCopies() || len(records) > maxScanBytes {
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
