package compat

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// javaScene is a scene with a JVM. The names of tests that use one start with TestJava.
type javaScene struct {
	*scene
	jvm       *java.JVM
	classPath java.ClassPath
}

// inJava is for a test of one release of the client. It relies on the settings of the shared cluster.
func inJava(t *testing.T, shared *sharedJVM) *javaScene {
	t.Helper()
	needJava(t)
	return withJava(onQuickCluster(t), shared)
}

func withJava(plain *scene, shared *sharedJVM) *javaScene {
	t := plain.t
	t.Helper()
	s := &javaScene{scene: plain, jvm: shared.use(t), classPath: shared.classPath}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("--- log of the Java clients ---\n%s", s.jvm.Log(s.topic, s.group))
		}
	})
	return s
}

// inEachJava runs a test with both releases of the client.
func inEachJava(t *testing.T, test func(*testing.T, *javaScene)) {
	t.Helper()
	inJavas(t, test, java4, java5)
}

func inJavas(t *testing.T, test func(*testing.T, *javaScene), jvms ...*sharedJVM) {
	t.Helper()
	needJava(t)
	t.Parallel()
	for _, shared := range jvms {
		t.Run(shared.name, func(t *testing.T) { test(t, inJava(t, shared)) })
	}
}

func (s *javaScene) class(name string) javaObject { return javaObject{s.jvm.Class(name), s.t} }

func (s *javaScene) construct(class string, arguments ...any) javaObject {
	s.t.Helper()
	object, err := s.jvm.New(class, arguments...)
	rig.Must(s.t, err)
	return javaObject{object, s.t}
}

// javaSettings are the names of a client's setters, without "set", and their values.
type javaSettings map[string]any

// configure gives a client the cluster's NameServers, an id and connections of its own, and the settings, of which the last wins.
func (s *javaScene) configure(client javaObject, settings ...javaSettings) javaObject {
	s.t.Helper()
	all := javaSettings{"NamesrvAddr": strings.Join(s.nameServers, ";"), "InstanceName": stock.InstanceName(), "MqClientApiTimeout": javaTimeout}
	for _, more := range settings {
		maps.Copy(all, more)
	}
	for name, value := range all {
		client.do("set"+name, value)
	}
	return client
}

// start starts a client, and shuts it down when the test ends.
func (s *javaScene) start(client javaObject) javaObject {
	s.t.Helper()
	client.do("start")
	s.t.Cleanup(func() { client.do("shutdown") })
	return client
}

// instanceOf returns the MQClientInstance behind a running client.
func (s *javaScene) instanceOf(client javaObject) javaObject {
	s.t.Helper()
	return s.class(java.ClientManager).keep("getInstance").keep("getOrCreateMQClientInstance", client)
}

// javaSending keeps a producer from hiding failures by trying again.
var javaSending = javaSettings{"SendMsgTimeout": javaTimeout, "RetryTimesWhenSendFailed": 0, "RetryTimesWhenSendAsyncFailed": 0}

func (s *javaScene) javaProducer(settings ...javaSettings) javaObject {
	s.t.Helper()
	return s.startProducer(s.construct(java.Producer, s.group), settings...)
}

// startProducer returns once the producer has reached a NameServer. If its first request for a route
// failed, as it can in a JVM that is still loading its classes, it would send to queues that the topic lacks.
func (s *javaScene) startProducer(producer javaObject, settings ...javaSettings) javaObject {
	s.t.Helper()
	s.start(s.configure(producer, append(settings, javaSending)...))
	rig.Eventually(s.t, func() error { return producer.Call(nil, "fetchPublishMessageQueues", protocol.AutoCreateTopic) })
	return producer
}

func (s *javaScene) javaAdmin() javaObject {
	s.t.Helper()
	return s.start(s.configure(s.construct(java.Admin, javaTimeout)))
}

// javaSend makes a synchronous send, which must succeed.
func (s *javaScene) javaSend(producer javaObject, arguments ...any) java.SendResult {
	s.t.Helper()
	result := javaGet[java.SendResult](producer, "send", arguments...)
	want(s.t, "the send's status", result.SendStatus, "SEND_OK")
	return result
}

func (s *javaScene) queue(id int) java.Queue {
	return java.Queue{Topic: s.topic, Broker: s.route(s.topic).Brokers[0].Name, ID: id}
}

// fillQueues sends a message to each of the topic's first n queues, and returns their bodies once all can be pulled.
func (s *javaScene) fillQueues(prefix string, n int) []string {
	s.t.Helper()
	bodies := numbered(prefix, n)
	for i, body := range bodies {
		queue := int32(i)
		sent := s.client.Send(wire.Message{Topic: s.topic, Queue: queue, Body: body})
		rig.Eventually(s.t, func() error {
			return atLeast("the queue's length", s.client.MaxOffset(s.topic, queue), sent.QueueOffset+1)
		})
	}
	return bodies
}

// javaInbox is a push consumer, and the driver.Inbox that listens to it.
type javaInbox struct {
	javaObject
	*javaTray[java.Delivery]
}

// The ways for a javaInbox to listen.
const (
	javaConcurrently = "listenConcurrently"
	javaOrderly      = "listenOrderly"
)

// javaFailures is the property that says on how many deliveries of a message a javaInbox fails.
const javaFailures = "failures"

// javaConsumer returns a running push consumer of all of the scene's topic.
func (s *javaScene) javaConsumer(group string, settings ...javaSettings) javaInbox {
	s.t.Helper()
	return s.listen(s.construct(java.PushConsumer, group), javaConcurrently, "*", settings...)
}

// listen starts a push consumer on the scene's topic, with tags or a MessageSelector.
// It has one thread, so what it should not have been given comes before whatever follows that in the queue.
func (s *javaScene) listen(consumer javaObject, how string, filter any, settings ...javaSettings) javaInbox {
	s.t.Helper()
	defaults := javaSettings{"ConsumeFromWhere": "CONSUME_FROM_FIRST_OFFSET", "ConsumeThreadMin": 1, "ConsumeThreadMax": 1}
	s.configure(consumer, append([]javaSettings{defaults}, settings...)...)
	consumer.do("subscribe", s.topic, filter)
	inbox := s.construct("driver.Inbox")
	inbox.do(how, consumer)
	return javaInbox{s.start(consumer), &javaTray[java.Delivery]{tray: inbox}}
}

// wantBodies waits for as many deliveries as there are bodies, and asserts that they are those, in any order.
func (i javaInbox) wantBodies(bodies ...string) {
	i.t.Helper()
	wantSame(i.t, "what Java consumed", slices.Sorted(slices.Values(javaBodies(i.await(len(bodies))))), slices.Sorted(slices.Values(bodies)))
}

// wantSequence is wantBodies for deliveries in that very order.
func (i javaInbox) wantSequence(bodies ...string) []java.Delivery {
	i.t.Helper()
	got := i.await(len(bodies))
	wantSame(i.t, "what Java consumed", javaBodies(got), bodies)
	return got
}

// javaTray gathers what a driver.Tray is given.
type javaTray[Item any] struct {
	tray  javaObject
	items []Item
}

func (t *javaTray[Item]) all() []Item {
	t.tray.t.Helper()
	t.items = append(t.items, javaGet[[]Item](t.tray, "take")...)
	return t.items
}

// await returns all, once there are at least n.
func (t *javaTray[Item]) await(n int) []Item {
	t.tray.t.Helper()
	rig.Eventually(t.tray.t, func() error { return atLeast("deliveries in Java", len(t.all()), n) })
	return t.items
}

func javaBodies(deliveries []java.Delivery) (bodies []string) {
	for _, d := range deliveries {
		bodies = append(bodies, d.Body)
	}
	return bodies
}

// javaDelivery returns the first delivery of a body, which must be among them.
func javaDelivery(deliveries []java.Delivery, body string) java.Delivery {
	return deliveries[slices.Index(javaBodies(deliveries), body)]
}
