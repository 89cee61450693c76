package broker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// teller puts a message's life into words.
type teller struct {
	*Broker
	reader *reader
	protocol.Story
}

func (t *teller) say(time int64, kind, format string, args ...any) {
	t.Events = append(t.Events, protocol.Event{Time: time, Kind: kind, Detail: fmt.Sprintf(format, args...)})
}

func (b *Broker) tell(reader *reader, l *life, audiences audiences) (protocol.Story, error) {
	m, err := reader.Message(l.Body, l.Size)
	if err != nil {
		return protocol.Story{}, err
	}
	t, final := teller{Broker: b, reader: reader}, l.final()
	if t.Message = b.describe(m, final.ID, excerptBytes); final.place != nil {
		t.OffsetID, t.Offset = message.OffsetID(b.storeHost, final.place.Position), &final.place.Offset
	}
	if l.Redelivery.Group != "" { // Retention has taken the message that it is a copy of.
		l.copies, t.Outcome = append([]*life{l}, l.copies...), protocol.Deleted
	} else {
		for part := l; part != nil; part = part.reopened {
			t.Outcome = t.tellHolds(part)
		}
	}
	for _, c := range l.copies {
		t.tellCopy(c)
	}
	slices.SortStableFunc(t.Events, func(a, b protocol.Event) int { return cmp.Compare(a.Time, b.Time) })
	t.Groups = b.fates(l, audiences)
	return t.Story, nil
}

// tellHolds follows a message from its sender to its queue.
func (t *teller) tellHolds(l *life) protocol.Outcome {
	t.tellStored(l)
	rolledBack := l.IsHalf() && t.tellDecisions(l)
	half, isOpen := t.state.Half(l.ID)
	_, isPending := t.state.Timer(l.timer())
	switch {
	case l.place != nil:
		t.say(l.place.Time, "queued", "Entered queue %d of %s at offset %d.", l.QueueID, l.Topic, l.place.Offset)
		return protocol.Queued
	case isOpen:
		t.tellCancellation(l)
		return protocol.Outcome(stateOf(half))
	case isPending:
		t.say(l.Due, "due", "It will enter its queue.")
		return protocol.Scheduled
	case rolledBack:
		return protocol.RolledBack
	case l.Half.IsCancellation:
		return protocol.Applied
	case t.tellCancellation(l):
		return protocol.Cancelled
	case l.Dedup.WindowMillis != 0 && t.state.Topic(l.Topic) != nil && l.StoredAt >= t.state.OldestTime():
		t.say(t.Events[len(t.Events)-1].Time, "dropped", "Dropped, since an earlier message had its %s.", message.PropertyDedupKey)
		return protocol.Duplicate
	default:
		return protocol.Deleted
	}
}

func (t *teller) tellStored(l *life) {
	what := "Stored"
	switch {
	case l.Half.Reopens != 0: // The commit has been told of.
		return
	case l.Half.IsCancellation:
		what = fmt.Sprintf("Stored as a half message of the producer group %s, to cancel %d delayed messages", l.Half.Group, len(l.Half.Timers))
	case l.IsHalf():
		what = "Stored as a half message of the producer group " + l.Half.Group
	}
	if l.Due != 0 {
		what += fmt.Sprintf(", with a delay of %v", delayOf(l))
	}
	t.say(l.StoredAt, "stored", "%s, from %s.", what, l.BornHost)
}

func delayOf(l *life) time.Duration {
	return (time.Duration(l.Due-l.StoredAt) * time.Millisecond).Round(10 * time.Millisecond)
}

// tellDecisions plays a half's records again, by the rules that apply went by, and reports whether it was rolled back.
// Retention may have taken the first of them, so a provisional rollback counts unless a commit follows.
func (t *teller) tellDecisions(l *life) (rolledBack bool) {
	table := txn.NewTable()
	table.Open(held.Message{Body: l.ID}, &l.Message)
	slices.SortFunc(l.mentions, func(a, b state.Mention) int { return cmp.Compare(a.Position, b.Position) })
	for _, mention := range l.mentions {
		switch r := mention.Record.(type) {
		case *record.Message:
			if r.Half.Fingerprint == l.Half.Fingerprint {
				table.Open(held.Message{Body: mention.Position}, r)
				t.say(r.StoredAt, "repeated", "Sent again from %s, and taken for the same half.", r.BornHost)
			}
		case *record.Park:
			t.say(r.At, "parked", "Parked, since checks had failed to settle it.")
		case *record.Decision:
			if r.Identity == l.Half.Identity {
				result, _ := table.Decide(r)
				t.tellDecision(l, r, result)
				rolledBack = result != txn.Committed && (rolledBack || result == txn.RolledBack || result == txn.Deferred)
			}
		}
	}
	return rolledBack
}

func (t *teller) tellDecision(l *life, d *record.Decision, result txn.Result) {
	by, at := nameOf(d.By, "the producer"), d.By.At
	if d.GraceEnd != 0 {
		by += ", in answer to a check"
	}
	switch {
	case result == txn.Committed && l.Half.Reopens != 0:
		t.say(at, "republished", "Republished by %s.", by)
	case result == txn.Committed:
		t.say(at, "committed", "Committed by %s.", by)
	case result == txn.RolledBack && l.Half.Reopens != 0:
		t.say(at, "dismissed", "The late commit was dismissed by %s.", by)
	case result == txn.RolledBack:
		t.say(at, "rolled-back", "Rolled back for good by %s.", by)
	case result == txn.Deferred:
		t.say(at, "provisional", "Rolled back by %s. That is provisional until it has been asked about again.", by)
	case result == txn.Contrary && d.Commit:
		t.say(at, "late-commit", "A commit by %s came after the final rollback, and delivered nothing.", by)
	case result == txn.Contrary:
		t.say(at, "late-rollback", "A rollback by %s came after the commit, and changed nothing.", by)
	}
}

// nameOf calls an actor that is no operator by its role.
func nameOf(actor record.Actor, role string) string {
	if actor.Operator != "" {
		return "the operator " + actor.Operator
	}
	return fmt.Sprintf("%s at %s", role, actor.Host)
}

// tellCancellation reports whether anything has asked to cancel a delayed message.
func (t *teller) tellCancellation(l *life) bool {
	var transaction *record.Message
	for _, mention := range l.mentions {
		switch r := mention.Record.(type) {
		case *record.Cancel:
			t.say(r.By.At, "cancelled", "Cancelled by %s.", nameOf(r.By, "the client"))
			return true
		case *record.Message:
			if r.Half.IsCancellation && t.wasCommitted(mention.Position) {
				transaction = r
			}
		}
	}
	if _, isOpen := t.state.Half(l.ID); transaction == nil || isOpen {
		return false
	}
	t.say(transaction.StoredAt, "cancelled", "Cancelled by a transaction of the producer group %s, from %s.", transaction.Half.Group, transaction.BornHost)
	return true
}

func (t *teller) wasCommitted(half int64) bool {
	mentions, _ := t.reader.Mentions(half) // Without them, nobody is named.
	return slices.ContainsFunc(mentions, func(m state.Mention) bool {
		d, is := m.Record.(*record.Decision)
		return is && d.Commit
	})
}

// tellCopy tells why a copy was made for a group, and whether it was purged.
func (t *teller) tellCopy(c *life) {
	r := c.Redelivery
	failure := r.Group + " failed on it"
	if n := len(r.Attempts); n > 0 {
		failure = because(failure+" at "+r.Attempts[n-1].Client, c.Properties.Get(message.PropertyLastError))
	}
	switch {
	case r.Shelf == record.Handoffs:
		t.say(c.StoredAt, "handed-off", "Set aside for the member of %s that subscribes to it.", r.Group)
	case r.Shelf == record.DeadLetters:
		t.say(c.StoredAt, "dead", "Became a dead letter of %s, since %s.", r.Group, r.Reason)
	case len(r.Attempts) == 0:
		t.say(c.StoredAt, "replayed", "Replayed to %s by an operator.", r.Group)
	default:
		t.say(c.StoredAt, "failed", "%s. Retry %d is due after %v.", failure, c.Reconsumes, max(0, delayOf(c)))
	}
	for _, mention := range c.mentions {
		if purge, is := mention.Record.(*record.Unshelve); is && r.Shelf == record.DeadLetters {
			t.say(purge.By.At, "purged", "The dead letter of %s was purged by %s.", r.Group, nameOf(purge.By, "the client"))
			return
		}
	}
}
