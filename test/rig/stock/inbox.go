package stock

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// Inbox is a running push consumer that keeps all that it is given. The caller must shut it down.
type Inbox struct {
	rocketmq.PushConsumer

	fails    func(*primitive.MessageExt) bool
	failure  consumer.ConsumeResult
	mu       sync.Mutex
	messages []Delivery
}

// Delivery is a message as a consumer was given it.
type Delivery struct {
	*primitive.MessageExt
	ArrivedAt time.Time
}

// Subscription is what an Inbox asks for, and what it makes of it.
type Subscription struct {
	Topic, Filter string
	SQL           bool                             // Filter is SQL92, and not a tag expression
	Orderly       bool                             // it locks its queues, and tries a failed message again in place
	Fails         func(*primitive.MessageExt) bool // picks the deliveries to hand back; by default none
}

func (s Subscription) selector() consumer.MessageSelector {
	if s.SQL {
		return consumer.MessageSelector{Type: consumer.SQL92, Expression: s.Filter}
	}
	return consumer.MessageSelector{Type: consumer.TAG, Expression: s.Filter}
}

// StartInbox subscribes to a topic's messages that match a tag expression.
func (n NameServers) StartInbox(group, topic, tags string, options ...consumer.Option) (*Inbox, error) {
	return n.Subscribe(group, Subscription{Topic: topic, Filter: tags}, options...)
}

// Subscribe starts an Inbox with any subscription.
func (n NameServers) Subscribe(group string, s Subscription, options ...consumer.Option) (*Inbox, error) {
	c, err := n.NewPushConsumer(group, append([]consumer.Option{consumer.WithConsumerOrder(s.Orderly)}, options...)...)
	if err != nil {
		return nil, err
	}
	inbox := &Inbox{PushConsumer: c, fails: s.Fails, failure: consumer.ConsumeRetryLater}
	if s.Orderly {
		inbox.failure = consumer.SuspendCurrentQueueAMoment
	}
	if err := c.Subscribe(s.Topic, s.selector(), inbox.keep); err != nil {
		return nil, err
	}
	return inbox, c.Start()
}

func (i *Inbox) keep(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, m := range messages {
		i.messages = append(i.messages, Delivery{MessageExt: m, ArrivedAt: time.Now()})
	}
	if i.fails != nil && slices.ContainsFunc(messages, i.fails) {
		return i.failure, nil
	}
	return consumer.ConsumeSuccess, nil
}

// Messages returns what has arrived, in the order of arrival.
func (i *Inbox) Messages() []Delivery {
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
