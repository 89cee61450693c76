package compat

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// cancelWindow is the delay of a timer that a test has to cancel before it fires.
const cancelWindow = 5 * time.Second

// wantOnlyFired waits until every timer sent so far is well past due, and asserts what came of them.
func (s *scene) wantOnlyFired(bodies ...string) {
	s.t.Helper()
	s.letTimePass(cancelWindow + time.Second)
	s.wantQueue(bodies...)
}

func TestTimerIsRecalledByItsHandle(t *testing.T) {
	s := onQuickCluster(t)
	recalled, kept := s.client.Send(s.message("recalled").After(cancelWindow)), s.client.Send(s.message("kept").After(cancelWindow))
	s.client.Do(wire.Recall(s.topic, recalled.RecallHandle))
	s.client.Do(wire.Recall(s.topic, recalled.RecallHandle)) // as after a lost reply
	want(t, "the code for another topic", s.client.Call(wire.Recall(s.newTopic(1), kept.RecallHandle)).Code, protocol.IllegalOperation)
	want(t, "the code for a bad handle", s.client.Call(wire.Recall(s.topic, "nonsense")).Code, protocol.IllegalOperation)

	s.wantOnlyFired("kept")
	want(t, "the code when it is too late", s.client.Call(wire.Recall(s.topic, kept.RecallHandle)).Code, protocol.IllegalOperation)
}

func TestTimersAreCancelledByKeyOrID(t *testing.T) {
	failsOnRocketMQ(t, "it has no such request")
	s := onAnyCluster(t)
	p, elsewhere := s.producer(), s.newTopic(1)
	timer := func(body string, keys ...string) (id string) {
		return s.send(p, s.stockMessageWith(body, message.PropertyDelayMillis, millis(cancelWindow)).WithKeys(keys)).MsgID
	}
	timer("reminder", "order-1")
	timer("timeout", "customer-7", "order-1")
	timer("kept", "order-10")
	want(t, "the number cancelled by id", s.client.CancelTimers(s.topic, timer("without a key")), 1)
	want(t, "the number cancelled in another topic", s.client.CancelTimers(elsewhere, "order-1"), 0)
	want(t, "the number cancelled by key", s.client.CancelTimers(s.topic, "order-1"), 2)
	want(t, "the number cancelled again", s.client.CancelTimers(s.topic, "order-1"), 0)

	s.wantOnlyFired("kept")
	want(t, "the number cancelled too late", s.client.CancelTimers(s.topic, "order-10"), 0)
}

func TestTimerIsCancelledByAMessage(t *testing.T) {
	s := onAnyCluster(t)
	p, due := s.producer(), time.Now().Add(cancelWindow).UnixMilli()
	timer := func(body string) *primitive.Message { return s.stockMessageWith(body, message.PropertyDeliverAt, due) }
	cancellation := timer("the cancellation")
	cancellation.WithProperty(message.PropertyCancelsID, s.send(p, timer("cancelled")).MsgID)
	s.send(p, timer("kept"))
	s.send(p, cancellation)
	s.wantOnlyFired("kept")
}

func TestCancellingMessageIsToldThatItIsTooLate(t *testing.T) {
	failsOnRocketMQ(t, "it answers with success whether or not there is such a timer")
	s := onAnyCluster(t)
	p := s.producer()
	id := s.send(p, s.stockMessageWith("fired", message.PropertyDelayMillis, 1)).MsgID
	s.client.AwaitLength(s.topic, 1)
	_, err := p.SendSync(t.Context(), s.stockMessageWith("the cancellation", message.PropertyCancelsID, id))
	wantMention(t, "the error", fmt.Sprint(err), "too late")
	s.wantQueue("fired")
}
