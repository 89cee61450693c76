package broker

import (
	"cmp"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// maxBatchedAcks bounds the messages of one AckBatch.
const maxBatchedAcks = 1 << 16

var errStaleHandle = protocol.Errorf(protocol.NoMessage,
	"the message is not out under that handle: it has been delivered again, acknowledged or reset, or was never popped")

// deliveryIn returns the delivery that a header names, once the header's other fields have been read.
func (b *Broker) deliveryIn(header *protocol.Header) (q queue, ref record.PopRef, offset int64, err error) {
	group, handle, offset := header.Text("consumerGroup"), header.Text("extraInfo"), header.Int64("offset")
	if q, err = b.queueIn(header); err != nil {
		return q, ref, 0, err
	}
	at, err := protocol.PoppedAt(handle)
	return q, record.PopRef{Group: group, Queue: uint32(q.number), At: at}, offset, cmp.Or(err, b.checkExists(q))
}

// ack says that a popped message has been consumed.
func (b *Broker) ack(r request) error {
	header := protocol.ReadHeader(r.Command)
	q, ref, offset, err := b.deliveryIn(&header)
	if err == nil {
		b.changeDeliveries(r.caller, record.Append(make([]byte, 0, 96), &record.Ack{PopRef: ref, Offsets: []int64{offset}}), []topic.Queue{q.name})
	}
	return err
}

// ackBatch is ack for many. If it is refused for a stale handle, the others have counted all the same.
func (b *Broker) ackBatch(r request) error {
	var body protocol.AckBatchBody
	if err := r.decode(&body); err != nil {
		return err
	}
	var (
		records []byte
		queues  []topic.Queue
		room    = maxBatchedAcks
	)
	for _, a := range body.Acks {
		q, err := b.findQueue(topic.Queue{Topic: a.Topic, ID: a.QueueID})
		if err = cmp.Or(r.account.CheckReader(a.Group, a.Topic), err, b.checkExists(q), protocol.CheckConsumerGroup(a.Group)); err != nil {
			return err
		}
		offsets := a.Offsets(room + 1)
		if room -= len(offsets); room < 0 {
			return protocol.Errorf(protocol.BadParameter, "one request can acknowledge up to %d messages", maxBatchedAcks)
		}
		records = record.Append(records, &record.Ack{PopRef: record.PopRef{Group: a.Group, Queue: uint32(q.number), At: a.PoppedAt}, Offsets: offsets})
		queues = append(queues, q.name)
	}
	if len(records) == 0 {
		return protocol.Errorf(protocol.BadParameter, "the request acknowledges nothing")
	}
	b.changeDeliveries(r.caller, records, queues)
	return nil
}

// changeInvisible keeps a popped message from the group for longer, or hands it back. The time of
// the delivery stays as it was, so that its first handle still works if this answer is lost.
func (b *Broker) changeInvisible(r request) error {
	header := protocol.ReadHeader(r.Command)
	millis, excused := header.Int64("invisibleTime"), header.Bool("suspend")
	q, ref, offset, err := b.deliveryIn(&header)
	if err = cmp.Or(err, checkInvisible(millis, 0)); err != nil {
		return err
	}
	hide := record.Hide{PopRef: ref, Offsets: []int64{offset}, Until: b.now().UnixMilli() + millis, Excused: excused}
	b.changeDeliveries(r.caller, record.Append(nil, &hide), []topic.Queue{q.name}, handleFields(ref.At, hide.Until, 0)...)
	return nil
}

// changeDeliveries logs a record about each of some queues, and answers with fields if all of them held.
func (b *Broker) changeDeliveries(c caller, records []byte, queues []topic.Queue, fields ...remoting.Field) {
	b.replica.Submit(records, urgencyFor(c.to), func(outcomes []state.Outcome, err error) {
		b.wakeUnblocked(outcomes, queues)
		switch {
		case err != nil:
			b.answer(c, unwritten(err))
		case slices.ContainsFunc(outcomes, func(o state.Outcome) bool { return o.Missed }):
			b.answer(c, errStaleHandle)
		default:
			succeed(c.to, fields...)
		}
	})
}

func (b *Broker) wakeUnblocked(outcomes []state.Outcome, queues []topic.Queue) {
	for i, o := range outcomes {
		if o.Unblocked {
			b.held.wake(queues[i])
		}
	}
}
