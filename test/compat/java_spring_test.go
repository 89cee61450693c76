package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// springOrder is a Shop.Order.
type springOrder struct {
	ID     string `json:"id"`
	Amount int    `json:"amount"`
}

// springShop is the application of ../java/spring, and the topic of each of its listeners.
type springShop struct {
	*javaScene
	app    javaObject
	topics map[string]string
}

func startSpringShop(s *javaScene) springShop {
	s.t.Helper()
	shop := springShop{javaScene: s, topics: map[string]string{}}
	arguments := []string{
		"--rocketmq.name-server=" + strings.Join(s.nameServers, ";"),
		"--rocketmq.producer.group=" + s.group, fmt.Sprint("--rocketmq.producer.send-message-timeout=", javaTimeout),
	}
	for listener, queues := range map[string]int{"paid": 1, "steps": 4, "events": 1, "quotes": 1} {
		shop.topics[listener] = s.newTopic(queues)
		arguments = append(arguments, "--shop."+listener+"="+shop.topics[listener])
	}
	retries := protocol.RetryPrefix + shop.topics["events"]
	s.client.CreateTopic(retries, 1, protocol.PermReadWrite)
	s.awaitRoute(retries, s.brokerAddr)
	// The listeners start from last, which on RocketMQ would miss what is sent to an empty queue before they have looked at it.
	for _, topic := range shop.topics {
		s.client.Pull(wire.Pull{Topic: topic, Group: topic, Filter: "*"}) // This creates the group.
		for queue := range s.route(topic).Queues[0].ReadQueues {
			s.client.Do(wire.WriteOffset(topic, topic, queue, 0))
		}
	}
	shop.app = s.class("spring.Shop").keep("start", arguments)
	return shop
}

// One application serves all these, one after the other.
func TestJavaSpringStarter(t *testing.T) {
	shop := startSpringShop(inJava(t, javaSpring))
	for _, test := range []struct {
		name string
		run  func(springShop)
	}{
		{"sends", springShop.testSends}, {"order", springShop.testOrder}, {"transactions", springShop.testTransactions},
		{"delays and retries", springShop.testDelaysAndRetries}, {"requests", springShop.testRequests},
	} {
		t.Run(test.name, func(t *testing.T) {
			own := shop
			own.javaScene, own.app.t = withJava(newScene(t, shop.cluster), javaSpring), t
			test.run(own)
		})
	}
}

func (s springShop) wantOrders(listener string, orders ...springOrder) {
	s.t.Helper()
	got := (&javaTray[springOrder]{tray: s.app.keep("bean", listener)}).await(len(orders))
	// Only the orders with one id have a sequence.
	slices.SortStableFunc(got, func(a, b springOrder) int { return strings.Compare(a.ID, b.ID) })
	want(s.t, "what the listener got", fmt.Sprint(got), fmt.Sprint(orders))
}

func (s springShop) testSends() {
	s.topic = s.topics["paid"]
	s.app.do("send", s.topic+":shipped", springOrder{"other", 1})
	s.app.do("send", s.topic+":paid", springOrder{"a", 1050})
	s.app.do("sendBatch", s.topic+":paid", []springOrder{{"b", 2}, {"c", 3}})
	s.send(s.producer(), s.stockMessage(`{"id":"of Go","amount":4}`).WithTag("paid"))
	s.wantOrders("paid", springOrder{"a", 1050}, springOrder{"b", 2}, springOrder{"c", 3}, springOrder{"of Go", 4})

	inbox := s.subscribe(s.group, stock.Subscription{Filter: "shipped"})
	s.wantConsumed(inbox, `{"id":"other","amount":1}`)
	want(s.t, "the key", inbox.Messages()[0].GetKeys(), "other")
}

func (s springShop) testOrder() {
	var steps []springOrder
	for _, id := range []string{"a", "b", "c"} {
		for step := range 10 {
			steps = append(steps, springOrder{id, step})
			s.app.do("sendInOrder", s.topics["steps"], springOrder{id, step})
		}
	}
	s.wantOrders("steps", steps...)
}

func (s springShop) testTransactions() {
	s.app.do("transact", s.topic, springOrder{"rolled back", 1}, "ROLLBACK", "UNKNOWN")
	s.app.do("transact", s.topic, springOrder{"abandoned", 2}, "UNKNOWN", "ROLLBACK")
	s.app.do("transact", s.topic, springOrder{"committed", 3}, "COMMIT", "UNKNOWN")
	s.client.AwaitLength(s.topic, 1)
	s.app.do("transact", s.topic, springOrder{"found", 4}, "UNKNOWN", "COMMIT")
	s.client.AwaitLength(s.topic, 2)
	s.wantQueue(`{"id":"committed","amount":3}`, `{"id":"found","amount":4}`)
}

func (s springShop) testDelaysAndRetries() {
	s.topic = s.topics["events"]
	start := time.Now()
	s.app.do("sendAtLevel", s.topic, springOrder{"level", 1}, 2)
	s.app.do("sendAfter", s.topic, springOrder{"timer", 2}, 3000)
	s.client.Send(s.message("failed").With(javaFailures, 1).With(message.PropertyKeys, "failed"))

	var keys []string
	for _, got := range (&javaTray[java.Delivery]{tray: s.app.keep("bean", "events")}).await(4) {
		keys = append(keys, fmt.Sprint(got.Properties.Get(message.PropertyKeys), " ", got.Reconsumes))
		if got.Body != "failed" {
			wantNoSooner(s.t, got.Body, time.UnixMilli(got.ArrivedAt), start, levelDelay(s.t, delayLevels, 2))
		}
	}
	wantSame(s.t, "keys and counts of retries", slices.Sorted(slices.Values(keys)), []string{"failed 0", "failed 1", "level 0", "timer 0"})
}

func (s springShop) testRequests() {
	want(s.t, "the reply", javaGet[springOrder](s.app, "quote", s.topics["quotes"], springOrder{"a", 525}), springOrder{"a", 1050})
}
