package compat

import (
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// javaLongBody is long enough for producers to compress.
var javaLongBody = strings.Repeat("订单 order ", 1000)

func TestJavaSendsInEveryWay(t *testing.T) { inEachJava(t, testJavaSendsInEveryWay) }

func testJavaSendsInEveryWay(t *testing.T, s *javaScene) {
	p, receipt := s.javaProducer(), s.construct("driver.Receipt")
	want(t, "the first offset", s.javaSend(p, s.message("sync")).QueueOffset, 0)

	p.do("send", s.message("async"), receipt)
	async := javaGet[java.SendResult](receipt, "await")
	want(t, "the asynchronous send's status", async.SendStatus, "SEND_OK")
	want(t, "its offset", async.QueueOffset, 1)

	batch := s.javaSend(p, []wire.Message{s.message("batch-1"), s.message("batch-2")})
	want(t, "the batch's offset", batch.QueueOffset, 2)
	want(t, "its number of offset ids", len(strings.Split(batch.OffsetMsgID, ",")), 2)

	p.do("sendOneway", s.message("one-way"))
	bodies := []string{"sync", "async", "batch-1", "batch-2", "one-way"}
	got := s.javaConsumer(s.group).wantSequence(bodies...)
	want(t, "the ids in the batch", got[2].ID+","+got[3].ID, batch.MsgID)
	s.wantConsumed(s.consumer(newName("group"), "*"), bodies...)
}

func TestJavaMessageArrivesAsItWasSent(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.topic = s.newTopic(4)
		m := s.message("订单").With(message.PropertyTag, "已付").With(message.PropertyKeys, "order-1 customer-7").With("note", `a "b" \ <c> 😀`)
		sent := s.javaSend(s.javaProducer(), m, s.queue(2))
		want(t, "the queue in the result", sent.MessageQueue, s.queue(2))

		got, inGo := s.javaConsumer(s.group).wantSequence(m.Body)[0], s.consumer(newName("group"), "*")
		s.wantConsumed(inGo, m.Body)
		want(t, "topic and id in Java", [2]string{got.Topic, got.ID}, [2]string{s.topic, sent.MsgID})
		want(t, "the queue in Java", got.Queue, 2)
		want(t, "the ids in Go", [2]string{delivery(inGo, m.Body).MsgId, delivery(inGo, m.Body).OffsetMsgId}, [2]string{sent.MsgID, sent.OffsetMsgID})
		for name, value := range m.Properties.All() {
			want(t, name+" in Java", got.Properties.Get(name), value)
			want(t, name+" in Go", delivery(inGo, m.Body).GetProperty(name), value)
		}
	})
}

func TestJavaConsumesWhatGoSends(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		inbox, p := s.javaConsumer(s.group), s.producer()
		sent := s.send(p, s.stockMessageWith("plain", "amount", 1050).WithTag("已付"))
		s.send(p, s.stockMessage(javaLongBody))
		s.send(p, s.stockMessage("batch-1"), s.stockMessage("batch-2"))
		s.send(p, s.stockMessage("delayed").WithDelayTimeLevel(1))
		s.transact(s.transactionProducer(always(stock.Commit, stock.Unknown)), s.stockMessage("committed"))

		inbox.wantBodies("plain", javaLongBody, "batch-1", "batch-2", "delayed", "committed")
		got := javaDelivery(inbox.all(), "plain")
		want(t, "id, tag and property",
			[3]string{got.ID, got.Properties.Get(message.PropertyTag), got.Properties.Get("amount")}, [3]string{sent.MsgID, "已付", "1050"})
	})
}

func TestJavaSendCreatesItsTopic(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.topic = newName("topic")
		p, orders := s.javaProducer(), numbered("order", 8)
		for _, body := range orders {
			s.javaSend(p, s.message(body))
		}
		s.awaitRoute(s.topic, s.brokerAddr)
		s.javaConsumer(s.group).wantBodies(orders...)
	})
}

func TestJavaLargestMessageOfEachKind(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		const bodyBytes = 4 << 20
		property, uncompressed := strings.Repeat("p", 16<<10), javaSettings{"CompressMsgBodyOverHowmuch": 2 * bodyBytes}
		var bodies []string
		largest := func(kind string) wire.Message {
			bodies = append(bodies, kind+strings.Repeat(".", bodyBytes-len(kind)))
			return s.message(bodies[len(bodies)-1]).With("large", property)
		}
		p := s.javaProducer(uncompressed)
		s.javaSend(p, largest("normal"))
		s.javaSend(p, largest("delayed").With(message.PropertyDelayLevel, 1))
		s.javaSend(p, largest("ordered"), s.construct(java.SelectQueueByHash), "order-1")
		transactor, _ := s.javaTransactionProducer(uncompressed)
		s.javaTransact(transactor, largest("half"), javaCommit, javaUnknown)

		inbox := s.orderlyConsumer()
		inbox.wantBodies(bodies...)
		for _, got := range inbox.all() {
			want(t, "whether the property is whole", got.Properties.Get("large") == property, true)
		}
	})
}

func TestJavaNamespacesAreApart(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		namespaces := []string{"east", "west"}
		for _, namespace := range namespaces {
			for _, topic := range []string{namespace + "%" + s.topic, protocol.RetryPrefix + namespace + "%" + s.group} {
				s.client.CreateTopic(topic, 1, protocol.PermReadWrite)
				s.awaitRoute(topic, s.brokerAddr)
			}
			s.javaSend(s.javaProducer(javaSettings{"Namespace": namespace}), s.message(namespace).With(javaFailures, 1))
		}
		for _, namespace := range namespaces {
			for _, got := range s.javaConsumer(s.group, javaSettings{"Namespace": namespace}).wantSequence(namespace, namespace) {
				want(t, "the topic", got.Topic, s.topic)
			}
		}
		s.wantConsumed(s.subscribe(newName("group"), stock.Subscription{}, consumer.WithNamespace("east")), "east")
		s.wantQueue()
	})
}

func TestJavaWithBinaryHeaders(t *testing.T) {
	needJava(t)
	t.Parallel()
	for name, test := range map[string]func(*testing.T, *javaScene){
		"sends": testJavaSendsInEveryWay, "transactions": testJavaTransactions, "retries": testJavaRetries,
		"lite pull": testJavaLitePullResumes, "lookups": testJavaLookupByID, "requests": testJavaRequestsOfJava,
	} {
		t.Run(name, func(t *testing.T) { inJavas(t, test, java4Binary, java5Binary) })
	}
}
