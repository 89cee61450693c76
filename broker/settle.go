package broker

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// settle is the SDK's way to say what has become of popped messages, of many pops at once.
func (b *Broker) settle(r request) error {
	var body protocol.Settlements
	if err := protocol.Unpack(r.Command, &body); err != nil {
		return err
	}
	var (
		records []byte
		queues  []topic.Queue // one for each record
		results = make(protocol.Results, len(body.Settlements))
	)
	for i, s := range body.Settlements {
		q, err := b.findQueue(topic.Queue{Topic: s.Topic, ID: s.QueueID})
		var change record.Record
		if err = cmp.Or(r.account.CheckReader(body.Group, s.Topic), err, b.checkExists(q)); err == nil {
			change, err = b.recordOf(s, record.PopRef{Group: body.Group, Queue: uint32(q.number), At: s.PoppedAt}, body.MaxRetries)
		}
		if results[i].Refusal = protocol.AsRefusal(err); err == nil {
			records, queues = record.Append(records, change), append(queues, q.name)
		}
	}
	caller := r.caller
	b.replica.Submit(records, replica.Prompt, func(outcomes []state.Outcome, err error) {
		if err != nil {
			b.answer(caller, unwritten(err))
			return
		}
		b.wakeUnblocked(outcomes, queues)
		for i := range results {
			if results[i].Refusal == nil {
				if outcomes[0].Missed {
					results[i].Refusal = protocol.AsRefusal(errStaleHandle)
				}
				outcomes = outcomes[1:]
			}
		}
		succeedWithResults(caller.to, results)
	})
	return nil
}

func (b *Broker) recordOf(s protocol.Settlement, ref record.PopRef, askedRetries int32) (record.Record, error) {
	hide := &record.Hide{PopRef: ref, Offsets: s.Offsets}
	switch s.Action {
	case protocol.Acknowledge:
		return &record.Ack{PopRef: ref, Offsets: s.Offsets}, nil
	case protocol.Extend:
	case protocol.Release:
		hide.Excused, s.Millis = true, 0
	case protocol.GiveUp:
		hide.Final, s.Millis = true, 0
	case protocol.Fail:
		settings, _ := b.state.GroupSettings(ref.Group)
		if retries := max(0, s.Retries); retries >= maxRetries(settings, askedRetries) { // It need not wait to become a dead letter.
			s.Millis = 0
		} else if s.Millis < 0 || len(settings.RetryDelays) > 0 {
			s.Millis = b.retryDelay(settings, retries).Milliseconds()
		}
	default:
		return nil, protocol.Errorf(protocol.BadParameter, "%d is not an action", s.Action)
	}
	hide.Until, hide.Error = b.now().UnixMilli()+s.Millis, errorText(s.Error)
	return hide, checkInvisible(s.Millis, 0)
}
