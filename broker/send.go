package broker

import (
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
)

// maxBatchMessages keeps a batch's reply, which lists every id, within what clients read.
const maxBatchMessages = 30_000

// draft is the memory in which a send becomes records.
type draft struct {
	send    protocol.SendRequest
	record  record.Message
	encoded []byte
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

// send stores one message or a batch. A batch is stored whole or not at all.
func (b *Broker) send(r request) error {
	d := drafts.Get().(*draft)
	defer drafts.Put(d)
	if err := d.send.Decode(r.Command); err != nil {
		return err
	}
	if err := b.admit(&d.send); err != nil {
		return err
	}
	d.send.BornHost, d.send.StoredAt = r.from.Address, b.now().UnixMilli()

	// A producer's first heartbeat can be 30 s away, and it may be needed for a check before that.
	b.sessions.JoinProducers(r.from, d.send.Group)

	receipt := receipt{from: r.from, code: r.Code, to: r.to}
	var err error
	if d.encoded = d.encoded[:0]; d.send.IsBatch {
		err = b.draftBatch(d)
	} else {
		receipt.messageID, err = b.draftMessage(d, &d.send.Message)
		receipt.isHalf = d.record.IsHalf()
	}
	if err != nil {
		return err
	}
	b.replica.Submit(d.encoded, urgencyFor(r.to), func(outcomes []state.Outcome, err error) { b.stored(receipt, outcomes, err) })
	return nil
}

// admit checks a send against its topic, which it creates if need be, and settles its queue.
func (b *Broker) admit(send *protocol.SendRequest) error {
	if len(send.Body) > b.config.MaxBodyBytes {
		return protocol.Errorf(protocol.IllegalMessage,
			"the body has %d bytes, and the limit (maxMessageSize) is %d", len(send.Body), b.config.MaxBodyBytes)
	}
	if err := protocol.CheckProducerGroup(send.Group); err != nil {
		return err
	}
	t := b.state.Topic(send.Topic)
	if t == nil {
		var err error
		if t, err = b.createForSend(send); err != nil {
			return err
		}
	}
	switch {
	case t.Perm&protocol.PermWrite == 0 || t.WriteQueues == 0:
		return protocol.Errorf(protocol.NoPermission, "the topic %s is not writable on %s", t.Name, b.config.Name)
	case send.QueueID >= max(t.ReadQueues, t.WriteQueues):
		return errNoSuchQueue(t, send.QueueID)
	case send.QueueID < 0:
		send.QueueID = rand.Int32N(t.WriteQueues)
	}
	return nil
}

func (b *Broker) draftBatch(d *draft) error {
	entries, err := message.DecodeBatch(d.send.Body)
	if err != nil {
		return protocol.Errorf(protocol.IllegalMessage, "%v", err)
	}
	if len(entries) == 0 || len(entries) > maxBatchMessages {
		return protocol.Errorf(protocol.IllegalMessage, "a batch must have 1 to %d messages, not %d", maxBatchMessages, len(entries))
	}
	if d.send.SysFlag&message.Prepared != 0 {
		return errHalfInBatch
	}
	m := d.send.Message
	for _, entry := range entries {
		m.Flag, m.Body, m.Properties = entry.Flag, entry.Body, entry.Properties
		if _, err := b.draftMessage(d, &m); err != nil {
			return err
		}
	}
	return nil
}

// receipt is what is needed to answer a send once it is stored.
type receipt struct {
	from      *session.Session
	code      int32
	to        remoting.Responder
	messageID string
	isHalf    bool
}

func (b *Broker) stored(r receipt, outcomes []state.Outcome, err error) {
	if err == nil {
		err = outcomes[0].Err
	}
	if err != nil {
		b.refuse(r.from, r.code, r.to, unwritten(err))
		return
	}
	first := outcomes[0]
	if r.isHalf {
		b.checks.setSender(first.Position, r.from.ID)
	}
	succeed(r.to,
		remoting.Text("msgId", b.offsetIDs(outcomes)),
		remoting.Int("queueId", first.QueueID),
		remoting.Int("queueOffset", first.Offset),
		remoting.Text("transactionId", r.messageID),
		remoting.Text(message.PropertyRegion, defaultRegion),
		remoting.Text(message.PropertyTraceOn, "true"),
	)
}

func (b *Broker) offsetIDs(outcomes []state.Outcome) string {
	ids := make([]string, 0, 1)
	for _, outcome := range outcomes {
		ids = append(ids, message.OffsetID(b.storeHost, outcome.Position))
	}
	return strings.Join(ids, ",")
}
