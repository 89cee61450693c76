package broker

import (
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
	q := queue{name: name, topic: b.state.Topic(name.Topic)}
	if !q.exists() {
		if !b.mayAppear(name.Topic) {
			return q, b.errNoSuchTopic(name.Topic)
		}
		return q, protocol.CheckTopicName(name.Topic)
	}
	var ok bool
	if q.number, ok = q.topic.Queue(name.ID); !ok {
		return q, errNoSuchQueue(q.topic, name.ID)
	}
	q.oldest, q.end = b.state.Bounds(q.number)
	return q, nil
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
