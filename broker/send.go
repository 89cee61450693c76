package broker

import (
	"cmp"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// maxBatchMessages keeps a batch's reply, which lists every id, within what clients read.
const maxBatchMessages = 30_000

// send stores one message or a batch. A batch is stored whole or not at all.
func (b *Broker) send(r request) (err error) {
	d := b.drafts.Get().(*draft)
	defer b.drafts.Put(d)
	if err := d.send.Decode(r.Command); err != nil {
		return err
	}
	if d.topic, err = b.admit(r.account, &d.send); err != nil {
		return err
	}
	d.account = r.account
	d.from, d.send.BornHost, d.send.StoredAt = r.from, r.from.Address, b.now().UnixMilli()

	if err := b.joinProducers(r.from, d.send.Group); err != nil {
		return err
	}

	t := traitsOf(&d.send.Message, d.send.Group)
	if t.replyTo != "" && !t.delivered { // A requester's first heartbeat can be 30 s away, and the reply will not wait.
		b.sessions.Identify(r.from, t.replyTo)
		d.send.Properties = b.withRequester(d.send.Properties, r.account, t.replyTo)
	}
	switch d.encoded = d.encoded[:0]; {
	case d.send.IsBatch:
		err = b.draftBatch(d, t)
	case t.cancelsID != "":
		return b.cancelByMessage(r.caller, &d.send, t)
	default:
		err = b.draftMessage(d, &d.send.Message, &t)
	}
	if err != nil {
		return err
	}
	if !b.disk.admit(len(d.encoded)) {
		return b.errDiskShort()
	}
	if b.lastSendAt.Load() < d.send.StoredAt {
		b.lastSendAt.Store(d.send.StoredAt)
	}
	receipt := receipt{caller: r.caller, topic: d.topic.Name, messageID: t.id, bytes: len(d.encoded), isHalf: d.record.IsHalf()}
	b.replica.Submit(d.encoded, urgencyFor(r.to), func(outcomes []state.Outcome, err error) { b.stored(receipt, outcomes, err) })
	return nil
}

// admit checks a send against its topic, which it creates if need be, and settles its queue.
func (b *Broker) admit(a *auth.Account, send *protocol.SendRequest) (t *topic.Topic, err error) {
	if err := cmp.Or(a.CheckTopic(send.Topic, auth.Publish), b.checkBody(send), protocol.CheckProducerGroup(send.Group)); err != nil {
		return nil, err
	}
	if t = b.state.Topic(send.Topic); t == nil {
		if t, err = b.createForSend(send); err != nil {
			return nil, err
		}
	}
	switch {
	case t.Perm&protocol.PermWrite == 0 || t.WriteQueues == 0:
		return nil, protocol.Errorf(protocol.NoPermission, "the topic %s is not writable on %s", t.Name, b.config.Name)
	case int(send.QueueID) >= len(t.Queues): // A producer may not know yet that the topic has shrunk.
		return nil, errNoSuchQueue(t, send.QueueID)
	case send.QueueID < 0:
		send.QueueID = rand.Int32N(t.WriteQueues)
	}
	return t, nil
}

func (b *Broker) checkBody(send *protocol.SendRequest) error {
	limit := b.config.MaxBodyBytes
	if send.SysFlag&message.Compressed != 0 { // Producers compress a long body even if that makes it longer.
		limit += limit>>8 + 64
	}
	if len(send.Body) > limit {
		return protocol.Errorf(protocol.IllegalMessage,
			"the body has %d bytes, and the limit (maxMessageSize) is %d", len(send.Body), b.config.MaxBodyBytes)
	}
	return nil
}

func (b *Broker) draftBatch(d *draft, whole traits) error {
	entries, err := message.DecodeBatch(d.send.Body)
	if err != nil {
		return protocol.Errorf(protocol.IllegalMessage, "%v", err)
	}
	if len(entries) == 0 || len(entries) > maxBatchMessages {
		return protocol.Errorf(protocol.IllegalMessage, "a batch must have 1 to %d messages, not %d", maxBatchMessages, len(entries))
	}
	if whole.delay.isTimer() || whole.delay.level != "" && whole.delay.level != "0" {
		return protocol.Errorf(protocol.IllegalMessage, "a batch cannot have a delay, though each of its messages can")
	}
	m := d.send.Message
	for _, entry := range entries {
		m.Flag, m.Body, m.Properties = entry.Flag, entry.Body, entry.Properties
		t := traitsOf(&m, d.send.Group)
		if whole.half || t.half || t.cancelsID != "" {
			return protocol.Errorf(protocol.IllegalMessage, "a half message, or one that cancels a timer, cannot be sent in a batch")
		}
		if err := b.draftMessage(d, &m, &t); err != nil {
			return err
		}
	}
	return nil
}

// receipt is what is needed to answer a send once it is stored.
type receipt struct {
	caller
	topic, messageID string
	bytes            int
	isHalf           bool
}

func (b *Broker) stored(r receipt, outcomes []state.Outcome, err error) {
	if err := failureOf(outcomes, err); err != nil {
		b.answer(r.caller, unwritten(err))
		return
	}
	b.rates.add(groupTopic{topic: r.topic}, len(outcomes), r.bytes)
	first := outcomes[0]
	if r.isHalf {
		b.checks.setSender(first.Position, r.from.ID)
	}
	fields := receiptFields(b.offsetIDs(outcomes), first.QueueID, first.Offset, r.messageID)
	if first.Due != 0 && len(outcomes) == 1 {
		handle := protocol.RecallHandle{Topic: r.topic, Broker: b.config.Name, Due: first.Due, MessageID: r.messageID, Position: first.Position}
		fields = append(fields, remoting.Text("recallHandle", handle.String()))
	}
	succeed(r.to, fields...)
}

func receiptFields(offsetID string, queueID int32, offset int64, messageID string) []remoting.Field {
	return []remoting.Field{
		{Key: "msgId", Value: offsetID},
		{Key: "queueId", Value: strconv.Itoa(int(queueID))},
		{Key: "queueOffset", Value: strconv.FormatInt(offset, 10)},
		{Key: "transactionId", Value: messageID},
		{Key: message.PropertyRegion, Value: defaultRegion},
		{Key: message.PropertyTraceOn, Value: "true"},
	}
}

func (b *Broker) offsetIDs(outcomes []state.Outcome) string {
	ids := make([]string, 0, 1)
	for _, outcome := range outcomes {
		ids = append(ids, message.OffsetID(b.storeHost, outcome.Position))
	}
	return strings.Join(ids, ",")
}
