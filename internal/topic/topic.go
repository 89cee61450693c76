// Package topic keeps a broker group's topics and the numbers of their queues.
package topic

import (
	"iter"
	"maps"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// Topic is never changed, only replaced, so it can be used without a lock.
type Topic struct {
	protocol.Topic
	// Queues has every queue that the topic ever had, by queue id: shrinking it deletes nothing.
	Queues []consumequeue.ID
	// Readable is how many queues consumers are told of: ReadQueues, or more while others have messages.
	Readable     int32
	ExpiryMillis int64
}

// Routed returns the settings that routes are made from.
func (t *Topic) Routed() protocol.Topic {
	routed := t.Topic
	routed.ReadQueues = t.Readable
	return routed
}

// Queue returns the number of a queue, if it exists. A nil Topic has none.
func (t *Topic) Queue(id int32) (consumequeue.ID, bool) {
	if t == nil || id < 0 || int(id) >= len(t.Queues) {
		return 0, false
	}
	return t.Queues[id], true
}

// Has reports whether a queue is one of the topic's.
func (t *Topic) Has(queue consumequeue.ID) bool { return t != nil && slices.Contains(t.Queues, queue) }

// Queue is a queue as clients name it.
type Queue struct {
	Topic string
	ID    int32
}

// Table holds topics. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	topics map[string]*Topic
	queues []Queue // by number
}

// Get returns a topic, or nil.
func (t *Table) Get(name string) *Topic { return t.topics[name] }

// All yields the topics in no order.
func (t *Table) All() iter.Seq[*Topic] { return maps.Values(t.topics) }

// Has reports whether a queue's topic has not been deleted.
func (t *Table) Has(queue consumequeue.ID) bool {
	return int(queue) < len(t.queues) && t.queues[queue].Topic != ""
}

// NameOf returns the queue that has a number.
func (t *Table) NameOf(queue consumequeue.ID) Queue { return t.queues[queue] }

// Apply creates or changes a topic, and returns the numbers of its new queues, which it takes from newQueue.
func (t *Table) Apply(change *record.Topic, newQueue func() consumequeue.ID) (added []consumequeue.ID) {
	next := &Topic{Topic: change.Topic, Readable: change.ReadQueues}
	if old := t.topics[change.Name]; old != nil {
		if change.IfAbsent {
			return nil
		}
		next.Queues, next.ExpiryMillis = slices.Clip(old.Queues), old.ExpiryMillis
	}
	had := len(next.Queues)
	for len(next.Queues) < int(max(next.ReadQueues, next.WriteQueues)) {
		next.Queues = append(next.Queues, newQueue())
	}
	t.put(next)
	return next.Queues[had:]
}

// Fit makes every queue of a topic that has messages readable, and reports whether that changed the topic.
func (t *Table) Fit(name string, hasMessages func(consumequeue.ID) bool) bool {
	next := *t.topics[name]
	readable := int32(len(next.Queues))
	for readable > next.ReadQueues && !hasMessages(next.Queues[readable-1]) {
		readable--
	}
	if next.Readable == readable {
		return false
	}
	next.Readable = readable
	t.put(&next)
	return true
}

// Delete drops a topic. Its queues' numbers are never used again.
func (t *Table) Delete(deleted *Topic) {
	for _, queue := range deleted.Queues {
		t.queues[queue] = Queue{}
	}
	delete(t.topics, deleted.Name)
}

// ApplyExpiry sets a topic's expiry, if the topic exists.
func (t *Table) ApplyExpiry(change *record.TopicExpiry) {
	if old := t.topics[change.Topic]; old != nil {
		next := *old
		next.ExpiryMillis = change.Millis
		t.put(&next)
	}
}

func (t *Table) put(topic *Topic) {
	if t.topics == nil {
		t.topics = map[string]*Topic{}
	}
	t.topics[topic.Name] = topic
	for id, number := range topic.Queues {
		t.queues = append(t.queues, make([]Queue, max(0, int(number)+1-len(t.queues)))...)
		t.queues[number] = Queue{Topic: topic.Name, ID: int32(id)}
	}
}

// CanHold reports whether a table has room for a topic with these settings.
func CanHold(t protocol.Topic) bool {
	return t.Name != "" && min(t.ReadQueues, t.WriteQueues) >= 0 && max(t.ReadQueues, t.WriteQueues) <= protocol.MaxQueues
}

// claim gives a topic that has been read its queues, and reports whether they were there to be had.
func (t *Table) claim(topic *Topic) bool {
	for _, number := range topic.Queues {
		if int(number) >= len(t.queues) || t.Has(number) {
			return false
		}
		t.queues[number].Topic = topic.Name
	}
	return int(max(topic.ReadQueues, topic.WriteQueues, topic.Readable)) <= len(topic.Queues)
}

// Code is the table's layout in a checkpoint, given how many queues have been made.
func (t *Table) Code(c *codec.Codec, queues int) {
	if c.Reading() {
		t.queues = make([]Queue, queues)
	}
	codec.Map(c, &t.topics, func(name *string, topic **Topic) {
		if c.Reading() {
			*topic = new(Topic)
		}
		record.CodeTopic(&(*topic).Topic, c)
		codec.Ints(c, &(*topic).Queues)
		codec.Int(c, &(*topic).Readable)
		codec.Int(c, &(*topic).ExpiryMillis)
		if c.Reading() && c.Require(CanHold((*topic).Topic) && t.claim(*topic)) {
			*name = (*topic).Name
			t.put(*topic)
		}
	})
}
