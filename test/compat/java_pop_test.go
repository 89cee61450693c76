package compat

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
)

// popConsumers returns push consumers that the broker has told to pop from every queue.
func (s *javaScene) popConsumers(n int) (consumers []javaInbox) {
	s.t.Helper()
	const everyQueue = 0
	s.javaAdmin().do("setMessageRequestMode", s.brokerAddr, s.topic, s.group, "POP", everyQueue, javaTimeout)
	for range n {
		consumers = append(consumers, s.javaConsumer(s.group, javaAssignedByBroker))
	}
	return consumers
}

func TestJavaPopServesMoreConsumersThanQueues(t *testing.T) {
	s := inJava(t, java5)
	consumers := s.popConsumers(3)
	var sent []string
	rig.Eventually(t, func() error {
		round := numbered(newName("order"), 10)
		s.fill(round...)
		sent = append(sent, round...)
		return atLeast("consumers served", len(slices.DeleteFunc(slices.Clone(consumers), func(c javaInbox) bool { return len(c.all()) == 0 })), len(consumers))
	})

	var got []string
	rig.Eventually(t, func() error {
		got = nil
		for _, c := range consumers {
			got = append(got, javaBodies(c.all())...)
		}
		return atLeast("messages consumed", len(got), len(sent))
	})
	wantSame(t, "what was consumed", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(sent)))
}

// The client hides a message on which it has failed for 10 s.
func TestJavaPopConsumerGetsAFailedMessageAgain(t *testing.T) {
	s := inJava(t, java5)
	sent := s.javaSend(s.javaProducer(), s.message("failed").With(javaFailures, 1))
	s.fill("next")
	got := s.popConsumers(1)[0].wantSequence("failed", "next", "failed")
	want(t, "the retry's topic and id", [2]string{got[2].Topic, got[2].ID}, [2]string{s.topic, sent.MsgID})
	want(t, "the counts of retries", [2]int{got[0].Reconsumes, got[2].Reconsumes}, [2]int{0, 1})
	want(t, "whether it was popped", got[0].Properties.Get(message.PropertyPopHandle) != "", true)
}

func TestJavaPopConsumerOfAnOrderlyGroupKeepsOrder(t *testing.T) {
	failsOnRocketMQ(t, "it pops in order only if the request says so, and the push consumer's never does")
	s := inJava(t, java5)
	s.configureGroup(s.javaAdmin(), javaFields{"consumeMessageOrderly": true})
	s.fill("created")
	s.client.Send(s.message("paid").With(javaFailures, 1))
	s.fill("shipped")
	s.popConsumers(1)[0].wantSequence("created", "paid", "paid", "shipped")
}

// javaPopper is a client5.Popper.
type javaPopper struct {
	javaObject
	ordered bool
	tags    string
}

// How long a test hides a message that is to come back, and one that is not.
const (
	javaBriefly = 10 * time.Second
	javaForLong = time.Hour
)

func (s *javaScene) popper() javaPopper {
	s.t.Helper()
	return javaPopper{javaObject: s.construct("client5.Popper", s.javaProducer(), s.queue(0).Broker, s.brokerAddr, s.group, s.topic)}
}

func (p javaPopper) pop(limit int, invisible, hold time.Duration) []java.Delivery {
	p.t.Helper()
	return javaGet[[]java.Delivery](p.javaObject, "pop", javaFields{
		"max": limit, "invisibleMillis": invisible.Milliseconds(), "holdMillis": hold.Milliseconds(), "ordered": p.ordered, "tags": cmp.Or(p.tags, "*"),
	})
}

// wantPopped pops until it has as many messages as there are bodies, and asserts that they are those.
func (p javaPopper) wantPopped(invisible time.Duration, bodies ...string) (got []java.Delivery) {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		got = append(got, p.pop(len(bodies)-len(got), invisible, time.Second)...)
		return atLeast("messages popped", len(got), len(bodies))
	})
	wantSame(p.t, "what was popped", javaBodies(got), bodies)
	return got
}

func (p javaPopper) wantNothing() {
	p.t.Helper()
	wantSame(p.t, "what was popped", javaBodies(p.pop(32, javaForLong, 2*time.Second)), nil)
}

func javaHandle(d java.Delivery) string { return d.Properties.Get(message.PropertyPopHandle) }

func TestJavaPopRedeliversOnlyWhatWasNotAcknowledged(t *testing.T) {
	testJavaPopRedelivers(t, inJava(t, java5))
}

func TestJavaPopWithBinaryHeaders(t *testing.T) {
	failsOnRocketMQ(t, "a binary header has 16 bits for the code, and it does not know what they make of POP's")
	testJavaPopRedelivers(t, inJava(t, java5Binary))
}

func testJavaPopRedelivers(t *testing.T, s *javaScene) {
	bodies := []string{"acked", "batch-1", "lapsed", "batch-2"}
	s.fill(bodies...)
	p, start := s.popper(), time.Now()
	got := p.wantPopped(javaBriefly, bodies...)
	p.do("ack", javaHandle(got[0]))
	p.do("ackBatch", []string{javaHandle(got[1]), javaHandle(got[3])})

	again := p.wantPopped(javaForLong, "lapsed")[0]
	wantNoSooner(t, "the second delivery", time.UnixMilli(again.ArrivedAt), start, javaBriefly)
	want(t, "its topic and id", [2]string{again.Topic, again.ID}, [2]string{s.topic, got[2].ID})
	want(t, "its count of retries", again.Reconsumes, 1)
	p.do("ack", javaHandle(again))
	p.wantNothing()
	s.awaitGroupOffset(int64(len(bodies)))
}

func TestJavaPopChangesTheInvisibleTime(t *testing.T) {
	s := inJava(t, java5)
	s.fill("extended", "renewed and acked", "shortened")
	p := s.popper()
	change := func(d java.Delivery, invisible time.Duration) (handle string) {
		return javaGet[string](p.javaObject, "changeInvisibleTime", javaHandle(d), invisible.Milliseconds())
	}
	got := p.wantPopped(javaBriefly, "extended", "renewed and acked")
	change(got[0], javaForLong)
	p.do("ack", change(got[1], javaBriefly))
	shortened, start := p.wantPopped(javaForLong, "shortened")[0], time.Now()
	change(shortened, javaBriefly)

	again := p.wantPopped(javaForLong, "shortened")[0]
	wantNoSooner(t, "the second delivery", time.UnixMilli(again.ArrivedAt), start, javaBriefly)
	p.wantNothing()
}

func TestJavaPopWaitsForAMessageWithItsTag(t *testing.T) {
	s := inJava(t, java5)
	s.fillTagged("shipped")
	p := s.popper()
	p.tags = "paid"
	p.wantNothing()
	s.client.Send(s.message("late").With(message.PropertyTag, "paid").After(javaBriefly))
	wantSame(t, "what one pop got", javaBodies(p.pop(32, javaForLong, longHold)), []string{"late"})
}

func TestJavaOrderedPopWaitsForAcknowledgements(t *testing.T) {
	s := inJava(t, java5)
	s.fill("created", "paid", "shipped")
	p := s.popper()
	p.ordered = true
	for _, d := range p.wantPopped(javaForLong, "created", "paid") {
		p.wantNothing()
		p.do("ack", javaHandle(d))
	}
	p.wantPopped(javaForLong, "shipped")
}

func TestJavaOrderedPopRepeatsWhatHasLapsed(t *testing.T) {
	s := inJava(t, java5)
	s.fill("created", "paid", "shipped")
	p := s.popper()
	p.ordered = true
	p.wantPopped(javaBriefly, "created", "paid")
	for i, body := range []string{"created", "paid", "shipped"} {
		got := p.wantPopped(javaForLong, body)[0]
		if i == 0 {
			want(t, "the count of retries", got.Reconsumes, 1)
		}
		p.do("ack", javaHandle(got))
	}
}

func TestJavaPopMakesADeadLetterWhenRetriesRunOut(t *testing.T) {
	failsOnRocketMQ(t, "it goes on delivering past the group's limit")
	s := inJava(t, java5)
	s.configureGroup(s.javaAdmin(), javaFields{"retryMaxTimes": 1})
	s.fill("order")
	p := s.popper()
	p.wantPopped(time.Second, "order")
	p.wantPopped(time.Second, "order")
	p.wantNothing()
	s.wantDeadLetter("order")
}
