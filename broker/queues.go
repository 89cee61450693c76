package broker

import (
	"cmp"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// queue is a queue that a consumer names. One whose topic is yet to be created reads as empty,
// so that a consumer can start before its producer.
type queue struct {
	name        topic.Queue
	topic       *topic.Topic // nil if it does not exist
	number      consumequeue.ID
	oldest, end int64
}

func (q queue) exists() bool { return q.topic != nil }

// findQueue returns a queue as it is now.
func (b *Broker) findQueue(name topic.Queue) (queue, error) {
	t := b.state.Topic(name.Topic)
	switch _, exists := t.Queue(name.ID); {
	case exists:
		return b.queueOf(t, name.ID), nil
	case t != nil:
		return queue{}, errNoSuchQueue(t, name.ID)
	case !b.mayAppear(name.Topic):
		return queue{}, b.errNoSuchTopic(name.Topic)
	default:
		return queue{name: name}, protocol.CheckTopicName(name.Topic)
	}
}

func (b *Broker) queueOf(t *topic.Topic, id int32) queue {
	q := queue{name: topic.Queue{Topic: t.Name, ID: id}, topic: t, number: t.Queues[id]}
	q.oldest, q.end = b.state.Bounds(q.number)
	return q
}

// queuesOf returns the queues of a topic that are in use.
func (b *Broker) queuesOf(name string) (queues []queue, err error) {
	t := b.state.Topic(name)
	if t == nil {
		return nil, b.errNoSuchTopic(name)
	}
	for id := range max(t.Readable, t.WriteQueues) {
		queues = append(queues, b.queueOf(t, id))
	}
	return queues, nil
}

func (b *Broker) checkExists(q queue) error {
	if !q.exists() {
		return b.errNoSuchTopic(q.name.Topic)
	}
	return nil
}

func (b *Broker) refTo(name topic.Queue) protocol.QueueRef {
	return protocol.QueueRef{BrokerName: b.config.Name, Topic: name.Topic, ID: name.ID}
}

// timeAt returns when the message at an offset entered its queue, or 0 if there is none.
func (b *Broker) timeAt(q queue, offset int64) (int64, error) {
	if offset < q.oldest || offset >= q.end {
		return 0, nil
	}
	_, entries, err := b.state.Entries(q.number, offset, 1, nil)
	if len(entries) == 0 {
		return 0, err
	}
	return entries[0].Time, nil
}

// queueIn returns the queue that a header names, once the header's other fields have been read.
func (b *Broker) queueIn(header *protocol.Header) (queue, error) {
	name := topic.Queue{Topic: header.Text("topic"), ID: header.Int32("queueId")}
	if err := header.Err(); err != nil {
		return queue{}, err
	}
	return b.findQueue(name)
}

func (b *Broker) minOffset(r request) error {
	return b.answerOffset(r, protocol.ReadHeader(r.Command), func(q queue) (int64, error) { return q.oldest, nil })
}

func (b *Broker) maxOffset(r request) error {
	return b.answerOffset(r, protocol.ReadHeader(r.Command), func(q queue) (int64, error) { return q.end, nil })
}

// oldestTime answers with when a queue's oldest message entered it, or -1.
func (b *Broker) oldestTime(r request) error {
	header := protocol.ReadHeader(r.Command)
	q, err := b.queueIn(&header)
	if err != nil {
		return err
	}
	time, err := b.timeAt(q, q.oldest)
	if err == nil {
		succeed(r.to, remoting.Int("timestamp", cmp.Or(time, -1)))
	}
	return err
}

// offsetByTime answers with the first message at or after a time or, for an upper boundary, the last at or before it.
func (b *Broker) offsetByTime(r request) error {
	header := protocol.ReadHeader(r.Command)
	time, upper := header.Int64("timestamp"), header.OptionalText("boundaryType") == "UPPER"
	return b.answerOffset(r, header, func(q queue) (int64, error) {
		if !q.exists() {
			return 0, nil
		}
		if !upper {
			return b.state.OffsetAt(q.number, time)
		}
		after, err := b.state.OffsetAt(q.number, max(time, time+1))
		return max(q.oldest, after-1), err
	})
}

// answerOffset answers a request about a queue with the offset that choose picks in it.
func (b *Broker) answerOffset(r request, header protocol.Header, choose func(queue) (int64, error)) error {
	q, err := b.queueIn(&header)
	if err != nil {
		return err
	}
	offset, err := choose(q)
	if err == nil {
		succeed(r.to, remoting.Int("offset", offset))
	}
	return err
}
