package broker

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
)

// publish is the SDK's send. Its messages may be of any topic and kind, and each is stored or refused by itself.
// A refusal of the whole says nothing of what was stored: the SDK repeats the request to find out.
func (b *Broker) publish(r request) error {
	var p protocol.Publication
	if err := protocol.Unpack(r.Command, &p); err != nil {
		return err
	}
	if err := protocol.CheckProducerGroup(p.Group); err != nil {
		return err
	}
	if err := b.joinProducers(r.from, p.Group); err != nil {
		return err
	}

	d := b.drafts.Get().(*draft)
	defer b.drafts.Put(d)
	sequence := &record.Sequence{Stream: p.Stream, Number: p.Number, Admitted: make([]bool, len(p.Messages))}
	d.account, d.from, d.encoded = r.account, r.from, record.Append(d.encoded[:0], sequence)
	results, now := make(protocol.Results, len(p.Messages)), b.now().UnixMilli()
	hasHalves := false
	for i, m := range p.Messages {
		m.BornAt, m.BornHost, m.StoredAt = p.BornAt, r.from.Address, now
		d.send = protocol.SendRequest{Message: m, Group: p.Group, DefaultQueues: protocol.DefaultQueues, MaxRetries: -1}
		before := len(d.encoded)
		if results[i].Refusal = protocol.AsRefusal(b.draftPublished(d)); results[i].Refusal == nil {
			b.rates.add(groupTopic{topic: d.topic.Name}, 1, len(d.encoded)-before)
			sequence.Admitted[i], hasHalves = true, hasHalves || d.record.IsHalf()
		}
	}
	record.Append(d.encoded[:0], sequence) // Over itself, since its length has not changed.
	b.lastSendAt.Store(now)

	caller := r.caller
	b.replica.Submit(d.encoded, replica.Prompt, func(outcomes []state.Outcome, err error) {
		for i := 0; hasHalves && i < len(outcomes); i++ {
			b.checks.setSender(outcomes[i].Position, caller.from.ID)
		}
		b.published(caller, sequence, results, outcomes, err)
	})
	return nil
}

func (b *Broker) draftPublished(d *draft) (err error) {
	if d.topic, err = b.admit(d.account, &d.send); err != nil {
		return err
	}
	t, before := traitsOf(&d.send.Message, d.send.Group), len(d.encoded)
	if t.cancelsID != "" {
		return protocol.Errorf(protocol.IllegalMessage, "the property %s is only for stock clients", message.PropertyCancelsID)
	}
	if err := b.draftMessage(d, &d.send.Message, &t); err != nil {
		return err
	}
	if !b.disk.admit(len(d.encoded) - before) {
		d.encoded = d.encoded[:before]
		return b.errDiskShort()
	}
	return nil
}

func (b *Broker) published(c caller, sequence *record.Sequence, results protocol.Results, outcomes []state.Outcome, err error) {
	if err != nil {
		b.answer(c, unwritten(err))
		return
	}
	if err := outcomes[0].Err; err != nil {
		b.answer(c, protocol.Errorf(protocol.IllegalOperation, "%v", err))
		return
	}
	for i := range results {
		var o state.Outcome
		if sequence.Admitted[i] {
			outcomes = outcomes[1:]
			o = outcomes[0]
		} else if receipt, stored := b.state.Published(sequence, i); stored { // An earlier try was not refused.
			o.Receipt = receipt
		} else {
			continue
		}
		results[i] = protocol.Result{Refusal: protocol.AsRefusal(unwritten(o.Err)), Position: o.Position, Offset: o.Offset, Due: o.Due, QueueID: o.QueueID}
	}
	succeedWithResults(c.to, results)
}

// ensureTopicForSends creates a topic as a first send would. The SDK has that done on every
// broker group before it sends, so that a key's queue is the same from its first message on.
func (b *Broker) ensureTopicForSends(r request) error {
	header := protocol.ReadHeader(r.Command)
	send := protocol.SendRequest{Message: message.Message{Topic: header.Text("topic")}, DefaultQueues: protocol.DefaultQueues}
	if err := cmp.Or(header.Err(), protocol.CheckTopicName(send.Topic)); err != nil {
		return err
	}
	_, err := b.createForSend(&send)
	if err == nil {
		b.registrar.Announce(send.Topic) // Another request may have created it only just now.
		succeed(r.to)
	}
	return err
}
