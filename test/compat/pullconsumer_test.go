package compat

import (
	"slices"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

func (s *scene) pullConsumer(to stock.Subscription, options ...consumer.Option) rocketmq.PullConsumer {
	s.t.Helper()
	to.Topic = s.topic
	c, err := s.nameServers.StartPullConsumer(s.group, to, options...)
	return running(s.t, c, err)
}

// poll polls until it has had n messages, answers each with a result, and returns their bodies, sorted.
func (s *scene) poll(c rocketmq.PullConsumer, n int, result consumer.ConsumeResult) (bodies []string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		for len(bodies) < n {
			batch, err := c.Poll(s.t.Context(), time.Second)
			if err != nil {
				return atLeast("messages polled", len(bodies), n)
			}
			bodies = append(bodies, stockBodies(batch.GetMsgList())...)
			c.ACK(s.t.Context(), batch, result)
		}
		return nil
	})
	slices.Sort(bodies)
	return bodies
}

func stockBodies(messages []*primitive.MessageExt) (bodies []string) {
	for _, m := range messages {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

// By default it asks for 0 messages at a time.
func TestPullConsumerPollsAndAcknowledges(t *testing.T) {
	s := onAnyCluster(t)
	orders := numbered("order", 50)
	s.fill(orders...)
	wantSame(t, "what was polled", s.poll(s.pullConsumer(stock.Subscription{Filter: "*"}), len(orders), consumer.ConsumeSuccess), orders)
	s.awaitGroupOffset(int64(len(orders)))
}

// Its pulls call the expression a list of tags, and only its heartbeat says that it is SQL.
func TestPullConsumerPollsBySQL(t *testing.T) {
	failsOnRocketMQ(t, "it believes the pull, and takes the expression for a tag")
	s := onAnyCluster(t)
	s.fillOrders()
	c := s.pullConsumer(stock.Subscription{Filter: "amount > 100", SQL: true})
	wantSame(t, "what was polled", s.poll(c, 1, consumer.ConsumeSuccess), []string{"large"})
}

func TestPullConsumerHandsAMessageBack(t *testing.T) {
	s := onQuickCluster(t)
	s.createRetryTopic()
	s.fill("order")
	c := s.pullConsumer(stock.Subscription{Filter: "*"}, consumer.WithMaxReconsumeTimes(1))
	wantSame(t, "what was polled", s.poll(c, 2, consumer.ConsumeRetryLater), []string{"order", "order"})
	s.wantDeadLetterQueue("order")
}

func TestPullConsumerKeepsItsOwnOffsets(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b", "c", "d")
	// Pull takes its queues in turn, and would wait 20 s in that of the retries.
	notRetries := func(_, _ string, queues []*primitive.MessageQueue, _ []string) []*primitive.MessageQueue {
		return slices.DeleteFunc(slices.Clone(queues), func(q *primitive.MessageQueue) bool { return q.Topic != s.topic })
	}
	c := s.pullConsumer(stock.Subscription{Filter: "*"}, consumer.WithStrategy(notRetries))
	queue := &primitive.MessageQueue{Topic: s.topic, BrokerName: s.route(s.topic).Brokers[0].Name}
	result, err := c.PullFrom(t.Context(), queue, 1, 2)
	rig.Must(t, err)
	wantSame(t, "what was pulled from an offset", stockBodies(result.GetMessageExts()), []string{"b", "c"})

	rig.Eventually(t, func() error { // It writes the offset only of a queue that its rebalance has given it.
		rig.Must(t, c.UpdateOffset(queue, result.NextBeginOffset))
		rig.Must(t, c.PersistOffset(t.Context(), s.topic))
		return same("the group's offset", s.groupOffset(), 3)
	})
	result, err = c.Pull(t.Context(), 32)
	rig.Must(t, err)
	wantSame(t, "what was pulled next", stockBodies(result.GetMessageExts()), []string{"d"})
}
