package broker

import (
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// updateTopic creates a topic or changes its settings.
func (b *Broker) updateTopic(r request) error {
	header := protocol.ReadHeader(r.Command)
	settings := protocol.Topic{
		Name:        header.Text("topic"),
		ReadQueues:  header.Int32("readQueueNums"),
		WriteQueues: header.Int32("writeQueueNums"),
		Perm:        protocol.Perm(header.Int32Or("perm", int32(protocol.PermReadWrite))),
	}
	if err := header.Err(); err != nil {
		return err
	}
	if err := b.saveTopic(&record.Topic{Topic: settings}); err != nil {
		return err
	}
	succeed(r.to)
	return nil
}

// setTopicExpiry sets how long a topic's later messages may wait for a consumer.
func (b *Broker) setTopicExpiry(r request) error {
	var change record.TopicExpiry
	if err := protocol.DecodeBody(r.Command, &change.TopicExpiry); err != nil {
		return err
	}
	if b.state.Topic(change.Topic) == nil {
		return b.errNoSuchTopic(change.Topic)
	}
	if isBadDelay(change.Millis) {
		return protocol.Errorf(protocol.BadParameter, "an expiry must be from 0, for never, to a year")
	}
	return b.writeAndAnswer(r, &change)
}

// createForSend creates the topic of a send, with the queue that its producer has picked.
func (b *Broker) createForSend(send *protocol.SendRequest) (*topic.Topic, error) {
	if !b.mayAppear(send.Topic) {
		return nil, protocol.Errorf(protocol.NoTopic,
			"the topic %.200q does not exist on %s, and autoCreateTopicEnable is off", send.Topic, b.config.Name)
	}
	queues := min(max(send.DefaultQueues, send.QueueID+1, 1), b.config.AutoCreateQueues)
	if protocol.IsGroupTopic(send.Topic) {
		queues = 1
	}
	return b.ensureTopic(send.Topic, queues)
}

// mayAppear reports whether a topic can come into being without an administrator.
func (b *Broker) mayAppear(name string) bool {
	return b.config.AutoCreateTopics || protocol.IsGroupTopic(name)
}

// ensureTopic returns a topic, which it creates with that many queues if it does not exist.
func (b *Broker) ensureTopic(name string, queues int32) (*topic.Topic, error) {
	if t := b.state.Topic(name); t != nil {
		return t, nil
	}
	settings := protocol.Topic{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: protocol.PermReadWrite}
	if err := b.saveTopic(&record.Topic{Topic: settings, IfAbsent: true}); err != nil {
		return nil, err
	}
	return b.state.Topic(name), nil
}

// saveTopic returns once the topic is routable. It holds up its connection meanwhile, which
// keeps the requests behind it in order.
func (b *Broker) saveTopic(change *record.Topic) error {
	if err := checkTopic(change.Topic); err != nil {
		return err
	}
	// Synced, because offsets that were given out can be skipped after a crash only in a queue that survived it.
	if err := b.replica.Write(replica.Synced, change); err != nil {
		return unwritten(err)
	}
	b.log.Info("topic saved", "topic", change.Name, "readQueues", change.ReadQueues, "writeQueues", change.WriteQueues)
	b.registrar.Announce(change.Name)
	return nil
}

func checkTopic(t protocol.Topic) error {
	most := max(t.ReadQueues, t.WriteQueues)
	switch {
	case t.Name == protocol.AutoCreateTopic:
		return protocol.Errorf(protocol.BadParameter, "the name %s is reserved", t.Name)
	case min(t.ReadQueues, t.WriteQueues) < 0 || most == 0 || most > protocol.MaxQueues:
		return protocol.Errorf(protocol.BadParameter, "a topic must have 1 to %d queues, not %d to read and %d to write",
			protocol.MaxQueues, t.ReadQueues, t.WriteQueues)
	case t.Perm&^(protocol.PermReadWrite|protocol.PermInherit) != 0:
		return protocol.Errorf(protocol.BadParameter, "perm is %d, but must be 2 (write), 4 (read) or 6 (both)", t.Perm)
	default:
		return protocol.CheckTopicName(t.Name)
	}
}

func (b *Broker) errNoSuchTopic(name string) error {
	return protocol.Errorf(protocol.NoTopic, "the topic %.200q does not exist on %s", name, b.config.Name)
}

func errNoSuchQueue(t *topic.Topic, id int32) error {
	return protocol.Errorf(protocol.BadParameter, "the topic %s has no queue %d, only 0 to %d",
		t.Name, id, max(t.ReadQueues, t.WriteQueues)-1)
}
