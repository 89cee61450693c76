package compat

import (
	"fmt"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// hopeless returns a message on which a javaInbox always fails.
func (s *javaScene) hopeless(body string) wire.Message {
	return s.message(body).With(javaFailures, 1000)
}

// wantDeadLetter waits for the group's first dead letter, and has a Java consumer read it.
func (s *javaScene) wantDeadLetter(body string) java.Delivery {
	s.t.Helper()
	s.awaitRoute(s.deadLetterTopic(), s.brokerAddr)
	undertaker := &javaScene{scene: newScene(s.t, s.cluster), jvm: s.jvm, classPath: s.classPath}
	undertaker.topic = s.deadLetterTopic()
	return undertaker.javaConsumer(undertaker.group).wantSequence(body)[0]
}

func TestJavaRetriesAndDeadLetters(t *testing.T) { inEachJava(t, testJavaRetries) }

func testJavaRetries(t *testing.T, s *javaScene) {
	s.createRetryTopic()
	sent := s.javaSend(s.javaProducer(), s.hopeless("order").With(message.PropertyTag, "paid"))
	inbox := s.javaConsumer(s.group, javaSettings{"MaxReconsumeTimes": 2})
	inbox.await(3)
	letter := s.wantDeadLetter("order")
	want(t, "the dead letter's id and first topic", [2]string{letter.ID, letter.Properties.Get(message.PropertyRetryTopic)}, [2]string{sent.MsgID, s.topic})

	attempts := inbox.wantSequence("order", "order", "order")
	for i, got := range attempts {
		want(t, "the count of retries", got.Reconsumes, i)
		want(t, "topic, id and tag", [3]string{got.Topic, got.ID, got.Properties.Get(message.PropertyTag)}, [3]string{s.topic, sent.MsgID, "paid"})
		if i > 0 {
			wantNoSooner(t, fmt.Sprint("retry ", i), time.UnixMilli(got.ArrivedAt), time.UnixMilli(attempts[i-1].ArrivedAt), levelDelay(t, delayLevels, 2+i))
		}
	}
}

func TestJavaGroupsLimitOnRetriesOverridesTheConsumers(t *testing.T) {
	failsOnRocketMQ(t, "it goes by the limit in the consumer's request")
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		s.createRetryTopic()
		s.configureGroup(s.javaAdmin(), javaFields{"retryMaxTimes": 1})
		s.client.Send(s.hopeless("order"))
		inbox := s.javaConsumer(s.group, javaSettings{"MaxReconsumeTimes": 3})
		s.wantDeadLetter("order")
		inbox.wantSequence("order", "order")
	})
}
