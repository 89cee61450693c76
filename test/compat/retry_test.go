package compat

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func failsAlways(*primitive.MessageExt) bool { return true }

func failsOnce(m *primitive.MessageExt) bool { return m.ReconsumeTimes == 0 }

func (s *scene) retryTopic() string { return protocol.RetryPrefix + s.group }

func (s *scene) deadLetterTopic() string { return protocol.DeadLetterPrefix + s.group }

// wantDeadLetterQueue waits for as many dead letters in the group's queue as there are bodies, and asserts that they are those.
func (s *scene) wantDeadLetterQueue(bodies ...string) {
	s.t.Helper()
	s.client.AwaitLength(s.deadLetterTopic(), int64(len(bodies)))
	wantSame(s.t, "the dead letters", wire.Bodies(s.client.Read(wire.Pull{Topic: s.deadLetterTopic()})), bodies)
}

// createRetryTopic spares a test RocketMQ's wait for the first retry.
func (s *scene) createRetryTopic() {
	s.t.Helper()
	s.client.CreateTopic(s.retryTopic(), 1, protocol.PermReadWrite)
	s.awaitRoute(s.retryTopic(), s.brokerAddr)
}

// setSchedule gives the scene's group its own delays before retries, in milliseconds, and a limit on them.
func (s *scene) setSchedule(maxRetries int32, delays ...int64) {
	s.t.Helper()
	s.client.Do(wire.JSON(protocol.UpdateGroup, protocol.GroupSettings{Group: s.group, RetryDelays: delays, MaxRetries: &maxRetries}))
}

func (s *scene) sendBack(position int64, level int) *remoting.Command {
	return wire.SendBack{Topic: s.topic, Group: s.group, Position: position, Level: level}.Request()
}

// wantAttempts waits for a message's first delivery and one more after each delay, and then for its dead letter.
func (s *scene) wantAttempts(inbox *stock.Inbox, delays ...time.Duration) []stock.Delivery {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return atLeast("attempts", len(inbox.Messages()), 1+len(delays)) })
	s.client.AwaitLength(s.deadLetterTopic(), 1)
	attempts := inbox.Messages()
	want(s.t, "the number of attempts", len(attempts), 1+len(delays))
	for i, delay := range delays {
		want(s.t, "the count of retries", int(attempts[i+1].ReconsumeTimes), i+1)
		wantNoSooner(s.t, fmt.Sprint("retry ", i+1), attempts[i+1].ArrivedAt, attempts[i].ArrivedAt, delay)
	}
	return attempts
}

func TestFailedMessageIsRetriedOnScheduleAndThenDies(t *testing.T) {
	s := onQuickCluster(t)
	s.createRetryTopic()
	sent := s.send(s.producer(), s.stockMessageWith("order", "amount", 1050).WithTag("paid"))
	bystander := s.consumer(newName("group"), "*")
	inbox := s.subscribe(s.group, stock.Subscription{Fails: failsAlways}, consumer.WithMaxReconsumeTimes(2))
	attempts := s.wantAttempts(inbox, levelDelay(t, delayLevels, 3), levelDelay(t, delayLevels, 4))

	s.awaitRoute(s.deadLetterTopic(), s.brokerAddr)
	undertaker := s.subscribe(newName("group"), stock.Subscription{Topic: s.deadLetterTopic()})
	s.wantConsumed(undertaker, "order")
	for _, got := range append(attempts[1:], undertaker.Messages()...) {
		want(t, "id, tag and property", [3]string{got.MsgId, got.GetTags(), got.GetProperty("amount")}, [3]string{sent.MsgID, "paid", "1050"})
		want(t, "the first topic", got.GetProperty(message.PropertyRetryTopic), s.topic)
		want(t, "the first offset id", got.GetProperty(message.PropertyOriginID), sent.OffsetMsgID)
	}
	want(t, "a retry's topic", attempts[1].Topic, s.topic)
	s.wantConsumed(bystander, "order")
}

func TestGroupHasItsOwnSchedule(t *testing.T) {
	failsOnRocketMQ(t, "it has no such request")
	s := onOwnCluster(t, rig.Settings{"messageDelayLevel": "1h"})
	s.setSchedule(3, 100, 700)
	s.fill("order")
	s.wantAttempts(s.subscribe(s.group, stock.Subscription{Fails: failsAlways}), 100*time.Millisecond, 700*time.Millisecond, 700*time.Millisecond)

	bad := wire.JSON(protocol.UpdateGroup, protocol.GroupSettings{Group: s.group, RetryDelays: []int64{-1}})
	want(t, "the code for a negative delay", s.client.Call(bad).Code, protocol.BadParameter)
}

func TestFirstRetryDoesNotWaitForARouteRefresh(t *testing.T) {
	failsOnRocketMQ(t, "the retry topic has no route when the consumer first asks")
	s := onQuickCluster(t)
	s.fill("order")
	inbox := s.subscribe(s.group, stock.Subscription{Fails: failsOnce})
	rig.Within(t, beforeNextRefresh, func() error { return atLeast("attempts", len(inbox.Messages()), 2) })
}

func TestCommittedAndDelayedMessagesAreRetried(t *testing.T) {
	s := onQuickCluster(t)
	s.createRetryTopic()
	s.transact(s.transactionProducer(always(stock.Commit, stock.Unknown)), s.stockMessage("committed"))
	s.client.Send(s.message("level").With(message.PropertyDelayLevel, 1))
	s.client.Send(s.message("timer").After(time.Second))
	s.wantConsumed(s.subscribe(s.group, stock.Subscription{Fails: failsOnce}), "committed", "committed", "level", "level", "timer", "timer")
}

func TestDeliveryHandedBackThriceIsRetriedOnce(t *testing.T) {
	failsOnRocketMQ(t, "it makes a retry of each")
	s := onQuickCluster(t)
	position := s.client.Send(s.message("order")).Position
	for attempt := range int32(2) {
		raced := s.dial().Go(s.sendBack(position, 1))
		s.client.Do(s.sendBack(position, 1))
		want(t, "the code", raced().Code, protocol.Success)
		s.client.Do(s.sendBack(position, 1))

		s.letTimePass(levelDelay(t, delayLevels, 1))
		retries := s.client.Read(wire.Pull{Topic: s.retryTopic()})
		want(t, "the number of retries", int32(len(retries)), attempt+1)
		want(t, "the count of retries", retries[attempt].Reconsumes, attempt+1)
		position = retries[attempt].Position
	}
}

func TestSendBackOfNoMessageIsRefused(t *testing.T) {
	s := onAnyCluster(t)
	position := s.client.Send(s.message("order")).Position
	for _, bogus := range []int64{position + 1, 1 << 50} {
		want(t, fmt.Sprint("whether position ", bogus, " is refused"), s.client.Call(s.sendBack(bogus, 0)).Code != protocol.Success, true)
	}
}

func TestSendBackDoesNotReleaseAHeldMessage(t *testing.T) {
	failsOnRocketMQ(t, "it copies whatever is at the position")
	s := onAnyCluster(t)
	for name, position := range map[string]int64{
		"an open half": s.sendHalf("order").Position, "a pending timer": s.client.Send(s.message("order").After(time.Hour)).Position,
	} {
		want(t, "the code for "+name, s.client.Call(s.sendBack(position, wire.NoRetry)).Code, protocol.NotFound)
	}
}

// The client's release takes any reply for success, and would move past the message.
func TestStockGoClientGetsNoReplyToAFailedSendBack(t *testing.T) {
	failsOnRocketMQ(t, "it answers with an error")
	s := onAnyCluster(t)
	s.wantNoReplyToGo(s.sendBack(1<<50, 0))
}

// This is what clients fall back on when a send-back fails.
func TestSendToARetryTopicIsARetryOrADeadLetter(t *testing.T) {
	s := onQuickCluster(t)
	s.createRetryTopic()
	inbox, start := s.idleConsumer(), time.Now()
	for body, retries := range map[string]int{"again": 2, "exhausted": 3} {
		m := wire.Message{Topic: s.retryTopic(), Group: "CLIENT_INNER_PRODUCER", Body: body}
		request := m.With(message.PropertyRetryTopic, s.topic).With(message.PropertyDelayLevel, 1).Request()
		request.Fields = append(request.Fields, remoting.Int("j", retries), remoting.Int("l", 2)) // the count, and its limit
		s.client.Do(request)
	}
	s.wantConsumed(inbox, "ready", "again")
	wantNoSooner(t, "the retry", delivery(inbox, "again").ArrivedAt, start, levelDelay(t, delayLevels, 1))
	want(t, "the count of retries", delivery(inbox, "again").ReconsumeTimes, 2)
	s.wantDeadLetterQueue("exhausted")
}
