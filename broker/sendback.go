package broker

import (
	"errors"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
)

// sendBack takes back a message that a consumer has failed on, as a retry or as a dead letter.
// The consumer moves on when it is answered, so the answer waits until the copy is stored.
func (b *Broker) sendBack(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, position := header.Text("group"), header.Int64("offset")
	f := failure{
		client: b.clientName(r.from, group), level: header.Int32Or("delayLevel", 0), maxRetries: header.Int32Or("maxReconsumeTimes", -1),
	}
	if err := errors.Join(header.Err(), protocol.CheckConsumerGroup(group)); err != nil {
		return err
	}

	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m, err := reader.Delivered(position)
	if errors.Is(err, state.ErrNoMessage) || errors.Is(err, commitlog.ErrExpired) {
		return protocol.Errorf(protocol.NotFound, "cannot take back the message at position %d: %v", position, err)
	}
	if err == nil {
		err = checkStored(r.account, m)
	}
	if err != nil {
		return err
	}
	c := b.copyDelivery(group, m, position, deliver)
	b.retryOrBury(c, f)
	if reader.wire, err = b.appendCopy(reader.wire[:0], c); err != nil {
		return err
	}
	caller := r.caller
	b.replica.Submit(reader.wire, replica.Prompt, func(outcomes []state.Outcome, err error) {
		b.answer(caller, unwritten(failureOf(outcomes, err)))
	})
	return nil
}

// admitRetry treats a send to a retry topic, which is what clients fall back on when a send-back fails.
// Such a message brings its own delay and its count of attempts.
func (b *Broker) admitRetry(c *record.Message, from *session.Session, group string, asked int32) error {
	c.Redelivery.Group, c.Dedup = group, record.Dedup{}
	noteAttempt(c, b.clientName(from, group))
	settings, _ := b.state.GroupSettings(group)
	// An orderly consumer retries in place, and sends only what it has given up on.
	if c.Reconsumes <= maxRetries(settings, asked) && !b.leases.isOrderly(group) {
		return nil
	}
	bury(c, ranOutOfRetries(c))
	_, err := b.ensureTopic(c.Topic, 1)
	return err
}

// clientName returns a consumer's client id or, before its heartbeat, its address.
func (b *Broker) clientName(from *session.Session, group string) string {
	if member := b.sessions.Group(group).Member(from); member != nil {
		return member.ClientID
	}
	return from.Address.String()
}
