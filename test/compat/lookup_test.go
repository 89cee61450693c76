package compat

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// withKeys returns a message for the first queue with some business keys, apart by spaces.
func (s *scene) withKeys(body, keys string) wire.Message {
	return s.message(body).With(message.PropertyKeys, keys)
}

// wantFound asserts what a query of the scene's topic finds, newest first. It waits for an index that lags.
func (s *scene) wantFound(q wire.Query, bodies ...string) {
	s.t.Helper()
	q.Topic = s.topic
	got := wire.Bodies(s.client.Find(q))
	if onRocketMQ { // It indexes later, and gives the oldest first.
		rig.Eventually(s.t, func() error {
			got = wire.Bodies(s.client.Find(q))
			return atLeast("messages found", len(got), len(bodies))
		})
		slices.Reverse(got)
	}
	wantSame(s.t, fmt.Sprintf("what %+v finds", q), got, bodies)
}

func (s *scene) wantViewed(position int64, body string) message.Message {
	s.t.Helper()
	m, err := s.client.View(s.topic, position)
	rig.Must(s.t, err)
	want(s.t, "the topic and body at the position", [2]string{m.Topic, string(m.Body)}, [2]string{s.topic, body})
	return m
}

func (s *scene) wantNotViewed(what string, position int64) {
	s.t.Helper()
	request := wire.Request(protocol.FindByPosition, "topic", s.topic, "offset", position)
	want(s.t, "the code for "+what, s.client.Call(request).Code, protocol.NotFound)
}

func TestMessageIsFoundByEachKeyAndByItsIDs(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(3)
	p := s.producer()
	s.send(p, s.stockMessage("older").WithKeys([]string{"user-1", "order-10"}))
	sent := s.send(p, s.stockMessage("order").WithKeys([]string{"order-1", "user-1", "订单"}).WithTag("paid"))
	s.client.Send(wire.Message{Topic: s.newTopic(1), Body: "of another topic"}.With(message.PropertyKeys, "order-1"))

	s.wantFound(wire.Query{Key: "order-1"}, "order")
	s.wantFound(wire.Query{Key: "订单"}, "order")
	s.wantFound(wire.Query{Key: "user-1"}, "order", "older")
	s.wantFound(wire.Query{Key: sent.MsgID, IsID: true}, "order")
	for _, key := range []string{"order", "ORDER-1", "order-1 user-1", "paid"} {
		s.wantFound(wire.Query{Key: key})
	}

	_, position, err := message.ParseOffsetID(sent.OffsetMsgID)
	rig.Must(t, err)
	for _, m := range append(s.client.Find(wire.Query{Topic: s.topic, Key: "order-1"}), s.wantViewed(position, "order")) {
		want(t, "the queue and the offset", [2]int64{int64(m.QueueID), m.QueueOffset}, [2]int64{int64(sent.MessageQueue.QueueId), sent.QueueOffset})
		want(t, "the offset id", message.OffsetID(m.StoreHost, m.Position), sent.OffsetMsgID)
	}
}

func TestEachMessageOfABatchIsFound(t *testing.T) {
	s := onAnyCluster(t)
	var batch []*primitive.Message
	for _, body := range []string{"a", "b", "c"} {
		batch = append(batch, s.stockMessage(body).WithKeys([]string{body, "all"}))
	}
	s.send(s.producer(), batch...)
	s.wantFound(wire.Query{Key: "b"}, "b")
	s.wantFound(wire.Query{Key: "all"}, "c", "b", "a")
}

func TestMessagesWithOneIDAreAllFound(t *testing.T) {
	s := onAnyCluster(t)
	for _, body := range []string{"first", "second"} {
		s.client.Send(wire.Message{Topic: s.topic, ID: "reused", Body: body})
	}
	s.wantFound(wire.Query{Key: "reused", IsID: true}, "second", "first")
}

func TestMessageThatRepeatsAKeyIsFoundOnce(t *testing.T) {
	failsOnRocketMQ(t, "it finds the message for each mention")
	s := onAnyCluster(t)
	m := s.withKeys("order", "order-1  order-1")
	m.ID = "order-1"
	s.client.Send(m)
	s.wantFound(wire.Query{Key: "order-1"}, "order")
}

func TestKeysWithOneJavaHashAreToldApart(t *testing.T) {
	failsOnRocketMQ(t, "it compares hashes, and fills its reply with messages of the other key")
	s := onAnyCluster(t)
	want(t, "the hash", wire.JavaHash("Aa"), wire.JavaHash("BB"))
	s.client.Send(s.withKeys("rare", "Aa"))
	for range 100 {
		s.client.Send(s.withKeys("busy", "BB"))
	}
	s.wantFound(wire.Query{Key: "Aa"}, "rare")
}

func TestLookupGivesTheNewestWithinItsTimes(t *testing.T) {
	failsOnRocketMQ(t, "its index keeps times to the second")
	s := onAnyCluster(t)
	var before []time.Time
	for _, body := range []string{"a", "b", "c"} {
		before = append(before, s.nextMillisecond())
		s.client.Send(s.withKeys(body, "user-1"))
	}
	s.wantFound(wire.Query{Key: "user-1", Max: 2}, "c", "b")
	s.wantFound(wire.Query{Key: "user-1", From: before[1]}, "c", "b")
	s.wantFound(wire.Query{Key: "user-1", Until: before[2].Add(-time.Millisecond), Max: 1}, "b")
	s.wantFound(wire.Query{Key: "user-1", From: s.nextMillisecond()})
}

func TestOnlyWhatEnteredAQueueIsFoundByKey(t *testing.T) {
	s := onQuickCluster(t)
	s.client.SendHalf(s.withKeys("open", "user-1"))
	s.client.Do(s.client.SendHalf(s.withKeys("rolled back", "user-1")).Rollback())
	s.client.Send(s.withKeys("pending", "user-1").After(time.Hour))
	s.client.Do(wire.Recall(s.topic, s.client.Send(s.withKeys("cancelled", "user-1").After(time.Hour)).RecallHandle))
	committed := s.client.SendHalf(s.withKeys("committed", "user-1"))
	s.client.Do(committed.Commit())
	s.client.Send(s.withKeys("fired", "user-1").After(time.Second))
	s.client.AwaitLength(s.topic, 2)
	s.client.Do(s.sendBack(s.client.Read(wire.Pull{Topic: s.topic})[0].Position, wire.NoRetry))

	s.wantFound(wire.Query{Key: "user-1"}, "fired", "committed")
	s.wantFound(wire.Query{Key: committed.ID, IsID: true}, "committed")
	s.topic = s.deadLetterTopic()
	s.wantFound(wire.Query{Key: "user-1"}, "committed")
}

func TestTimesAreThoseOfEnteringTheQueue(t *testing.T) {
	s := onAnyCluster(t)
	half := s.client.SendHalf(s.withKeys("committed", "order-1"))
	start := s.nextMillisecond()
	s.fill("ordinary")
	beforeCommit := s.nextMillisecond()
	s.client.Do(half.Commit())
	s.client.AwaitLength(s.topic, 2)
	beforeTimer := s.nextMillisecond()
	s.client.Send(s.message("fired").After(2 * time.Second))
	s.client.AwaitLength(s.topic, 3)

	for _, test := range []struct {
		at     time.Time
		offset int64
	}{{start.Add(-time.Hour), 0}, {start, 0}, {beforeCommit, 1}, {beforeTimer, 2}, {beforeTimer.Add(time.Second / 2), 2}, {start.Add(time.Hour), 3}} {
		want(t, fmt.Sprint("the offset at ", test.at.Sub(start)), s.client.OffsetAt(s.topic, 0, test.at), test.offset)
	}
	want(t, "the oldest time", s.client.OldestTime(s.topic, 0), s.client.Pull(wire.Pull{Topic: s.topic}).Messages[0].StoredAt)
	if !onRocketMQ { // Its index keeps times to the second.
		s.wantFound(wire.Query{Key: "order-1", From: beforeCommit}, "committed")
		s.wantFound(wire.Query{Key: "order-1", Until: start})
	}
}

func TestDeliveredMessageIsFoundByItsOffsetID(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("ordinary")
	s.transact(s.transactionProducer(always(stock.Commit, stock.Unknown)), s.stockMessage("committed"))
	s.client.Send(s.message("fired").After(time.Second))
	s.client.AwaitLength(s.topic, 3)
	for _, m := range s.client.Read(wire.Pull{Topic: s.topic}) {
		want(t, "the queue offset", s.wantViewed(m.Position, string(m.Body)).QueueOffset, m.QueueOffset)
	}
}

func TestReceiptFindsAHeldMessageUnlessItWasDropped(t *testing.T) {
	failsOnRocketMQ(t, "it shows whatever is at the position, under a topic of its own")
	s := onAnyCluster(t)
	committed, rolledBack := s.sendHalf("committed"), s.sendHalf("rolled back")
	timer := s.client.Send(s.message("timer").After(time.Hour))
	s.wantViewed(rolledBack.Position, "rolled back")
	s.wantViewed(timer.Position, "timer")

	s.client.Do(committed.Commit())
	s.client.Do(rolledBack.Rollback())
	s.client.Do(wire.Recall(s.topic, timer.RecallHandle))
	s.wantViewed(committed.Position, "committed")
	s.wantNotViewed("a half that was rolled back", rolledBack.Position)
	s.wantNotViewed("a timer that was cancelled", timer.Position)
	for _, position := range []int64{0, committed.Position + 1, 1 << 50} {
		s.wantNotViewed(fmt.Sprint("position ", position), position)
	}
}

func TestLookupFollowsRetention(t *testing.T) {
	s := onQuickRetention(t, nil)
	gone := s.client.Send(s.withKeys("gone", "user-1"))
	half, timer := s.client.SendHalf(s.withKeys("half", "user-1")), s.client.Send(s.withKeys("timer", "user-2").After(15*time.Second))
	first := s.broker.Segments(t)[0]
	s.fillBacklog()
	s.client.Do(wire.WriteOffset(s.group, s.topic, 0, 1+backlog))
	rig.Eventually(t, func() error {
		return same("whether the first segment is there", s.broker.Segments(t)[0] == first, false)
	})
	s.wantNotViewed("a message that retention took", gone.Position)
	s.wantViewed(half.Position, "half")

	s.client.AwaitLength(s.topic, 1+backlog+1)
	s.client.Do(half.Commit())
	for range 2 {
		s.wantFound(wire.Query{Key: "user-1"}, "half")
		s.wantFound(wire.Query{Key: "user-2"}, "timer")
		s.wantViewed(timer.Position, "timer")
		s.wantViewed(half.Position, "half")
		for _, m := range s.client.Read(wire.Pull{Topic: s.topic, Offset: 1 + backlog}) {
			s.wantViewed(m.Position, string(m.Body))
		}
		s.restart((*rig.Server).Kill)
	}
}
