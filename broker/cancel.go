package broker

import (
	"slices"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// There are three ways to cancel a timer at once. Each is answered by what its Cancel record did when it was
// applied, so "cancelled" always means that the message never enters its queue.

// resendMillis is longer than a stock producer goes on trying one send.
const resendMillis = 15_000

const maxCancelledByHalf = 10_000

var errTooLate = protocol.Errorf(protocol.IllegalOperation, "too late: no such timer is pending")

// recall cancels the timer of a recall handle. Asked again before the timer was due, it says the same.
func (b *Broker) recall(r request) error {
	header := protocol.ReadHeader(r.Command)
	topic, text := header.Text("topic"), header.Text("recallHandle")
	if err := header.Err(); err != nil {
		return err
	}
	handle, err := protocol.ParseRecallHandle(text)
	if err != nil {
		return err
	}
	if handle.Topic != topic || handle.Broker != b.config.Name {
		return protocol.Errorf(protocol.IllegalOperation, "the handle is for the topic %.200q on %.200q", handle.Topic, handle.Broker)
	}
	refs, err := b.timersOf(handle)
	if err != nil {
		return err
	}
	b.cancel(r.caller, refs, func(outcomes []state.Outcome) {
		if slices.ContainsFunc(outcomes, func(o state.Outcome) bool { return !o.Missed || o.NotYetDue }) {
			succeed(r.to, remoting.Text("msgId", handle.MessageID))
		} else {
			protocol.Refuse(r.to, errTooLate)
		}
	})
	return nil
}

func (b *Broker) timersOf(handle protocol.RecallHandle) ([]record.TimerRef, error) {
	if handle.Position == 0 {
		return b.timersWith(message.Key{Topic: handle.Topic, IsID: true, Text: handle.MessageID})
	}
	ref := record.TimerRef{Due: handle.Due, ID: handle.Position}
	stored, pending := b.state.Timer(ref)
	switch {
	case !pending && b.isTimerOf(ref, handle.Topic):
		return []record.TimerRef{ref}, nil
	case !pending:
		return nil, errTooLate
	case !b.state.Topic(handle.Topic).Has(stored.Queue):
		return nil, protocol.Errorf(protocol.IllegalOperation, "the handle's timer is not in the topic %.200q", handle.Topic)
	}
	// A producer whose first try was stored but not answered has sent the timer twice, and holds one handle.
	twins, err := b.timersWith(message.Key{Topic: handle.Topic, IsID: true, Text: handle.MessageID})
	twins = slices.DeleteFunc(twins, func(twin record.TimerRef) bool {
		return twin.ID >= ref.ID || ref.Due-twin.Due > resendMillis || b.contentOf(twin) != b.contentOf(ref)
	})
	return append(twins, ref), err
}

// isTimerOf reports whether the log has such a timer in a topic. Anybody can write a handle, also for a position yet to come.
func (b *Broker) isTimerOf(ref record.TimerRef, topic string) bool {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m, err := reader.Settled(ref.ID)
	return err == nil && m.Topic == topic && m.Due == ref.Due
}

// contentOf returns a fingerprint of a timer's message as it was sent, or zero.
func (b *Broker) contentOf(ref record.TimerRef) (fingerprint [2]uint64) {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	if stored, pending := b.state.Timer(ref); pending {
		if m, err := reader.Held(stored); err == nil {
			m.Properties = m.Properties.Without(deliveryMarks...)
			return txn.Fingerprint(&m.Message)
		}
	}
	return fingerprint
}

// cancelByMessage treats a send with TIMER_DEL_UNIQKEY, which is how stock Go producers cancel. It is not stored.
func (b *Broker) cancelByMessage(c caller, send *protocol.SendRequest, t traits) error {
	if t.half {
		return protocol.Errorf(protocol.IllegalMessage, "a half message cannot have %s", message.PropertyCancelsID)
	}
	refs, err := b.timersWith(message.Key{Topic: send.Topic, IsID: true, Text: t.cancelsID})
	if err != nil {
		return err
	}
	queueID, to := send.QueueID, c.to
	b.cancel(c, refs, func(outcomes []state.Outcome) {
		if countCancelled(outcomes) == 0 {
			protocol.Refuse(to, errTooLate)
		} else {
			succeed(to, receiptFields(message.OffsetID(b.storeHost, refs[0].ID), queueID, 0, t.id)...)
		}
	})
	return nil
}

// cancelTimers cancels the timers that have a business key, or a message id.
func (b *Broker) cancelTimers(r request) error {
	var query protocol.TimerQuery
	if err := r.decode(&query); err != nil {
		return err
	}
	if err := r.account.CheckTopic(query.Topic, auth.Publish); err != nil {
		return err
	}
	refs, err := b.timersNamed(query.Topic, query.Key)
	if err != nil {
		return err
	}
	b.cancel(r.caller, refs, func(outcomes []state.Outcome) {
		succeedWith(r.to, protocol.CancelledTimers{Count: countCancelled(outcomes)})
	})
	return nil
}

// makeCancellation gives a half the timers that its commit is to cancel: those that are pending now, and no later ones.
func (b *Broker) makeCancellation(r *record.Message, key string) (err error) {
	if !r.IsHalf() {
		return protocol.Errorf(protocol.IllegalMessage, "only a half message can have %s", message.PropertyCancelsKey)
	}
	r.Half.IsCancellation = true
	if r.Half.Timers, err = b.timersNamed(r.Topic, key); len(r.Half.Timers) > maxCancelledByHalf {
		return protocol.Errorf(protocol.IllegalMessage, "%d timers have the key, and a transaction can cancel %d", len(r.Half.Timers), maxCancelledByHalf)
	}
	return err
}

// timersNamed returns a topic's timers that have a business key, a message id or an offset id.
func (b *Broker) timersNamed(topic, name string) ([]record.TimerRef, error) {
	refs, err := b.timersWith(message.Key{Topic: topic, Text: name}, message.Key{Topic: topic, IsID: true, Text: name})
	if position, isOwn := b.positionIn(name); isOwn && len(refs) == 0 {
		reader := b.readers.Get().(*reader)
		defer b.readers.Put(reader)
		if q, err := reader.FindByPosition(position); err == nil && q.Offset < 0 {
			if m, err := reader.Message(q.Body, q.Size); err == nil && m.Topic == topic && m.Due != 0 {
				refs = append(refs, record.TimerRef{Due: m.Due, ID: position})
			}
		}
	}
	return refs, err
}

func (b *Broker) timersWith(keys ...message.Key) (refs []record.TimerRef, err error) {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	for _, key := range keys {
		found, err := reader.TimersWith(key)
		if err != nil {
			return nil, err
		}
		refs = append(refs, found...)
	}
	return refs, nil
}

// cancel goes through the log even with no timers, since a master that has been replaced would not know of newer ones.
func (b *Broker) cancel(c caller, refs []record.TimerRef, done func([]state.Outcome)) {
	var records []byte
	for _, ref := range refs {
		records = record.Append(records, &record.Cancel{TimerRef: ref, By: b.actor(c)})
	}
	b.replica.Submit(records, replica.Prompt, func(outcomes []state.Outcome, err error) {
		if err != nil {
			protocol.Refuse(c.to, unwritten(err))
		} else {
			done(outcomes)
		}
	})
}

func countCancelled(outcomes []state.Outcome) (count int) {
	for _, outcome := range outcomes {
		if !outcome.Missed {
			count++
		}
	}
	return count
}
