package stock

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// Inbox is a running push consumer that keeps all that it is given. The caller must shut it down.
type Inbox struct {
	rocketmq.PushConsumer

	mu       sync.Mutex
	messages []*primitive.MessageExt
}

// StartInbox subscribes to a topic's messages that match a tag expression.
func (n NameServers) StartInbox(group, topic, tags string, options ...consumer.Option) (*Inbox, error) {
	c, err := n.NewPushConsumer(group, options...)
	if err != nil {
		return nil, err
	}
	inbox := &Inbox{PushConsumer: c}
	if err := c.Subscribe(topic, consumer.MessageSelector{Type: consumer.TAG, Expression: tags}, inbox.keep); err != nil {
		return nil, err
	}
	return inbox, c.Start()
}

func (i *Inbox) keep(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.messages = append(i.messages, messages...)
	return consumer.ConsumeSuccess, nil
}

// Messages returns what has arrived, in the order of arrival.
func (i *Inbox) Messages() []*primitive.MessageExt {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.messages)
}

// Bodies returns the bodies of Messages, sorted.
func (i *Inbox) Bodies() []string {
	var bodies []string
	for _, m := range i.Messages() {
		bodies = append(bodies, string(m.Body))
	}
	slices.Sort(bodies)
	return bodies
}
