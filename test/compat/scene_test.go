package compat

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// scene is where a test starts: a cluster, a new topic with one queue, a new name for its
// producer and consumer groups, and a connection to the broker. Making one makes the test parallel.
type scene struct {
	cluster
	t            *testing.T
	topic, group string
	client       *wire.Client
}

// onAnyCluster is for a test that holds whatever the broker's settings.
func onAnyCluster(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return newScene(t, sharedCluster)
}

// onQuickCluster is for a test that relies on the settings of the shared cluster.
func onQuickCluster(t *testing.T) *scene {
	t.Helper()
	if outsideNameServers != "" {
		t.Skip("needs the suite's settings, and ESCROWMQ_TEST_NAMESERVER names an outside cluster")
	}
	return onAnyCluster(t)
}

// onOwnCluster is for a test that needs other settings, or stops the broker.
func onOwnCluster(t *testing.T, settings rig.Settings) *scene {
	t.Helper()
	c, err := startCluster(ownRig(t), settings)
	rig.Must(t, err)
	return newScene(t, c)
}

func newScene(t *testing.T, c cluster) *scene {
	t.Helper()
	s := &scene{cluster: c, t: t, group: newName("group")}
	s.client = s.dial()
	s.topic = s.newTopic(1)
	return s
}

func newName(kind string) string { return "compat-" + kind + "-" + rand.Text()[:10] }

func (s *scene) dial() *wire.Client {
	s.t.Helper()
	return wire.Dial(s.t, s.brokerAddr)
}

// newTopic creates a topic, and waits until every NameServer knows it.
func (s *scene) newTopic(queues int) string {
	s.t.Helper()
	topic := newName("topic")
	s.client.CreateTopic(topic, queues, protocol.PermReadWrite)
	s.awaitRoute(topic, s.brokerAddr)
	return topic
}

func (s *scene) awaitRoute(topic, brokerAddr string) {
	s.t.Helper()
	for _, nameServer := range s.nameServers {
		rig.Eventually(s.t, func() error { return rig.InRoute(s.t.Context(), nameServer, topic, brokerAddr) })
	}
}

// message returns a message of the scene's group for the first queue of its topic.
func (s *scene) message(body string) wire.Message {
	return wire.Message{Topic: s.topic, Group: s.group, Body: body}
}

// fill sends one message for each body to the first queue, and waits until all can be pulled.
func (s *scene) fill(bodies ...string) {
	s.t.Helper()
	var last wire.Receipt
	for _, body := range bodies {
		last = s.client.Send(s.message(body))
	}
	s.client.AwaitLength(s.topic, last.QueueOffset+1)
}

// wantQueue asserts all that has entered the first queue, in order.
func (s *scene) wantQueue(bodies ...string) {
	s.t.Helper()
	wantSame(s.t, "the queue", wire.Bodies(s.client.Contents(s.topic)), bodies)
}

// nextWhole waits for the next whole unit of time and returns it: what was stored so far is older, and nothing to come is.
func (s *scene) nextWhole(unit time.Duration) time.Time {
	next := time.Now().Truncate(unit).Add(unit)
	time.Sleep(time.Until(next))
	return next
}

func (s *scene) nextMillisecond() time.Time { return s.nextWhole(time.Millisecond) }

// producer returns a stock producer that does not hide failures by trying again.
func (s *scene) producer() rocketmq.Producer {
	s.t.Helper()
	p, err := s.nameServers.StartProducer(s.group, producer.WithRetry(0))
	return running(s.t, p, err)
}

func (s *scene) transactionProducer(listener stock.Listener) rocketmq.TransactionProducer {
	s.t.Helper()
	p, err := s.nameServers.StartTransactionProducer(s.group, listener, producer.WithRetry(0))
	return running(s.t, p, err)
}

// consumer returns a stock push consumer of the scene's topic.
func (s *scene) consumer(group, tags string) *stock.Inbox {
	s.t.Helper()
	return s.subscribe(group, stock.Subscription{Filter: tags})
}

// subscribe is consumer for any subscription, which is by default to all of the scene's topic.
func (s *scene) subscribe(group string, to stock.Subscription, options ...consumer.Option) *stock.Inbox {
	s.t.Helper()
	to.Topic, to.Filter = cmp.Or(to.Topic, s.topic), cmp.Or(to.Filter, "*")
	inbox, err := s.nameServers.Subscribe(group, to, append(options, consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))...)
	return running(s.t, inbox, err)
}

// idleConsumer returns a consumer that is known to be reading, so that it gets each message as soon as
// there is one. It has consumed the message "ready".
func (s *scene) idleConsumer() *stock.Inbox {
	s.t.Helper()
	s.fill("ready")
	inbox := s.consumer(s.group, "*")
	s.wantConsumed(inbox, "ready")
	return inbox
}

// running shuts a stock client down when the test ends.
func running[Client interface{ Shutdown() error }](t *testing.T, client Client, err error) Client {
	t.Helper()
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, client.Shutdown()) })
	return client
}

func (s *scene) stockMessage(body string) *primitive.Message {
	return primitive.NewMessage(s.topic, []byte(body))
}

// stockMessageWith returns a message with one property.
func (s *scene) stockMessageWith(body, name string, value any) *primitive.Message {
	m := s.stockMessage(body)
	m.WithProperty(name, fmt.Sprint(value))
	return m
}

// send sends messages as one request, which must succeed.
func (s *scene) send(p rocketmq.Producer, messages ...*primitive.Message) *primitive.SendResult {
	s.t.Helper()
	result, err := p.SendSync(s.t.Context(), messages...)
	rig.Must(s.t, err)
	want(s.t, "the send's status", result.Status, primitive.SendOK)
	return result
}

// sendEach sends one message for each body, to the topic's queues in turn.
func (s *scene) sendEach(p rocketmq.Producer, bodies ...string) {
	s.t.Helper()
	for _, body := range bodies {
		s.send(p, s.stockMessage(body))
	}
}

// wantConsumed waits for as many messages as there are bodies, and asserts that they are those.
func (s *scene) wantConsumed(inbox *stock.Inbox, bodies ...string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return atLeast("messages consumed", len(inbox.Messages()), len(bodies)) })
	wantSame(s.t, "what was consumed", inbox.Bodies(), slices.Sorted(slices.Values(bodies)))
}

// delivery returns the first delivery of a body, which must have been consumed.
func delivery(inbox *stock.Inbox, body string) stock.Delivery {
	all := inbox.Messages()
	return all[slices.IndexFunc(all, func(d stock.Delivery) bool { return string(d.Body) == body })]
}

// numbered returns n different bodies, in sorted order.
func numbered(prefix string, n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = fmt.Sprintf("%s-%05d", prefix, i)
	}
	return bodies
}
