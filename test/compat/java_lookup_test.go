package compat

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

type javaQueryResult struct{ MessageList []java.Delivery }

// found waits until a lookup by key between two times has at least n results, and returns their bodies.
func (s *javaScene) found(client javaObject, n int, key string, from, until int64) []string {
	s.t.Helper()
	enough := func(r javaQueryResult) bool { return len(r.MessageList) >= n }
	return javaBodies(javaAwait(client, enough, "queryMessage", s.topic, key, 32, from, until).MessageList)
}

func TestJavaLookupByID(t *testing.T) { inEachJava(t, testJavaLookupByID) }

func testJavaLookupByID(t *testing.T, s *javaScene) {
	p := s.javaProducer()
	s.fill("before")
	ofJava, ofGo := s.javaSend(p, s.message(javaLongBody)), s.send(s.producer(), s.stockMessage("of Go"))
	s.client.AwaitLength(s.topic, 3)
	for id, body := range map[string]string{ofJava.OffsetMsgID: javaLongBody, ofGo.OffsetMsgID: "of Go"} {
		got := javaGet[java.Delivery](p, "viewMessage", s.topic, id)
		wantSame(t, "topic and body by offset id", []string{got.Topic, got.Body}, []string{s.topic, body})
	}

	// Given a unique key, viewMessage would first take it for an offset id, and dial the address that it seems to hold.
	finder := s.instanceOf(p).keep("getMQAdminImpl")
	for id, offset := range map[string]int64{ofJava.MsgID: 1, ofGo.MsgID: 2} {
		got := javaAwait(finder, func(d java.Delivery) bool { return d.ID == id }, "queryMessageByUniqKey", s.topic, id)
		want(t, "the offset by unique key", got.Offset, offset)
	}
}

func TestJavaLookupByKey(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		p := s.javaProducer()
		s.javaSend(p, s.withKeys("created", "order-1 customer-7"))
		s.javaSend(p, s.withKeys("another order", "order-10 customer-7"))
		s.client.Send(wire.Message{Topic: s.newTopic(1), Body: "another topic"}.With(message.PropertyKeys, "order-1"))
		moment := s.nextWhole(time.Second).UnixMilli()
		s.nextWhole(time.Second) // RocketMQ's index rounds down by up to a second.
		s.send(s.producer(), s.stockMessage("paid").WithKeys([]string{"order-1"}))

		wantSame(t, "the order", slices.Sorted(slices.Values(s.found(p, 2, "order-1", 0, math.MaxInt64))), []string{"created", "paid"})
		wantSame(t, "the customer", slices.Sorted(slices.Values(s.found(p, 2, "customer-7", 0, math.MaxInt64))), []string{"another order", "created"})
		wantSame(t, "the order until then", s.found(p, 1, "order-1", 0, moment), []string{"created"})
		wantSame(t, "the order since then", s.found(p, 1, "order-1", moment, math.MaxInt64), []string{"paid"})
		if !onRocketMQ {
			wantSame(t, "the order, newest first", s.found(p, 2, "order-1", 0, math.MaxInt64), []string{"paid", "created"})
		}
		p.wantThrown("no message", "queryMessage", s.topic, "order-2", 32, 0, math.MaxInt64)
	})
}

func TestJavaLookupByKeyFindsOnlyWhatHasEnteredItsQueue(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		p, _ := s.javaTransactionProducer()
		s.javaTransact(p, s.withKeys("open", "order-1"), javaUnknown, javaUnknown)
		s.javaTransact(p, s.withKeys("rolled back", "order-1"), javaRollback, javaUnknown)
		s.javaSend(p, s.withKeys("pending", "order-1").After(time.Hour))
		s.javaSend(p, s.withKeys("fired", "order-1").After(time.Second))
		s.javaTransact(p, s.withKeys("committed", "order-1"), javaCommit, javaUnknown)
		wantSame(t, "what is found", slices.Sorted(slices.Values(s.found(p, 2, "order-1", 0, math.MaxInt64))), []string{"committed", "fired"})
	})
}

func TestJavaLookupByTime(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.fill("first", "second")
		between := s.nextMillisecond()
		s.fill("third")
		stored, admin, queue := s.client.Read(wire.Pull{Topic: s.topic}), s.javaAdmin(), s.queue(0)
		for moment, offset := range map[int64]int64{0: 0, between.UnixMilli(): 2, stored[2].StoredAt: 2, stored[2].StoredAt + 1: 3} {
			want(t, "the offset", javaGet[int64](admin, "searchOffset", queue, moment), offset)
		}
		want(t, "the earliest time", javaGet[int64](admin, "earliestMsgStoreTime", queue), stored[0].StoredAt)
	})
}

func TestJavaTraceIsFoundByTheMessagesID(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		const traced, traceTopic = true, "RMQ_SYS_TRACE_TOPIC"
		p := s.startProducer(s.construct(java.Producer, s.group, traced, traceTopic))
		inbox := s.listen(s.construct(java.PushConsumer, s.group, traced, traceTopic), javaConcurrently, "*")
		id := s.javaSend(p, s.message("order")).MsgID
		inbox.wantSequence("order")

		javaAwait(s.javaAdmin(), func(r javaQueryResult) bool {
			trace := strings.Join(javaBodies(r.MessageList), "")
			return strings.Contains(trace, "Pub\x01") && strings.Contains(trace, "SubBefore\x01") && strings.Contains(trace, "SubAfter\x01")
		}, "queryMessage", traceTopic, id, 32, 0, math.MaxInt64)
	})
}
