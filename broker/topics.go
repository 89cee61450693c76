package broker

import (
	"cmp"
	"strings"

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
	b.logOffsets() // They say which groups are to start at the beginning of new queues.
	if err := b.saveTopic(&record.Topic{Topic: settings}); err != nil {
		return err
	}
	succeed(r.to)
	return nil
}

// deleteTopic deletes a topic with all that it holds, and returns once it is out of the routes.
func (b *Broker) deleteTopic(r request) error {
	header := protocol.ReadHeader(r.Command)
	change := record.DeleteTopic{Name: header.Text("topic")}
	if err := header.Err(); err != nil {
		return err
	}
	b.logOffsets() // They say whose consumers may outlast it.
	outcomes, err := b.replica.Await(record.Append(nil, &change), replica.Synced)
	if err != nil {
		return unwritten(err)
	}
	if err := outcomes[0].Err; err != nil {
		return protocol.Errorf(protocol.IllegalOperation, "the topic %s cannot be deleted from %s: %v", change.Name, b.config.Name, err)
	}
	b.log.Info("topic deleted", "topic", change.Name, "client", r.from.Address)
	b.held.wakeAll()
	b.registrar.Announce(change.Name)
	succeed(r.to)
	return nil
}

func (b *Broker) topicConfig(r request) error {
	header := protocol.ReadHeader(r.Command)
	name := header.Text("topic")
	t := b.state.Topic(name)
	if t == nil {
		return cmp.Or(header.Err(), b.errNoSuchTopic(name))
	}
	succeedWith(r.to, t.Topic)
	return nil
}

func (b *Broker) topicConfigs(r request) error {
	table := protocol.TopicConfigTable{Topics: map[string]protocol.Topic{}}
	for _, t := range b.state.Topics() {
		table.Topics[t.Name] = t.Topic
	}
	succeedWith(r.to, table)
	return nil
}

// setTopicExpiry sets how long a topic's later messages may wait for a consumer.
func (b *Broker) setTopicExpiry(r request) error {
	var change record.TopicExpiry
	if err := r.decode(&change.TopicExpiry); err != nil {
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
	if err := b.admitTopic(send.Topic); err != nil {
		return nil, err
	}
	queues := min(max(send.DefaultQueues, send.QueueID+1, 1), b.config.AutoCreateQueues)
	if isBuiltIn(send.Topic) {
		queues = 1
	}
	return b.ensureTopic(send.Topic, queues)
}

// mayAppear reports whether a topic can come into being without an administrator.
func (b *Broker) mayAppear(name string) bool {
	return b.config.AutoCreateTopics || isBuiltIn(name)
}

// isBuiltIn reports whether clients use a topic without being told to. Such a topic has one queue.
func isBuiltIn(name string) bool { return protocol.IsGroupTopic(name) || name == protocol.TraceTopic }

func isRetryTopic(name string) bool { return strings.HasPrefix(name, protocol.RetryPrefix) }

// ensureTopic returns a topic, which it creates with that many queues if it does not exist.
func (b *Broker) ensureTopic(name string, queues int32) (*topic.Topic, error) {
	if t := b.state.Topic(name); t != nil {
		return t, nil
	}
	settings := protocol.Topic{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: protocol.PermReadWrite}
	if err := b.saveTopic(&record.Topic{Topic: settings, IfAbsent: true}); err != nil {
		return nil, err
	}
	if t := b.state.Topic(name); t != nil {
		return t, nil
	}
	return nil, protocol.Errorf(protocol.Unavailable, "the topic %s was deleted just as it was created", name)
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
		t.Name, id, len(t.Queues)-1)
}
