package compat

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const noDedup = "it stores every send"

func (s *scene) keyed(body, key string) wire.Message {
	return s.message(body).With(message.PropertyDedupKey, key)
}

func TestSendsWithOneDedupKeyAreStoredOnceInEachTopic(t *testing.T) {
	failsOnRocketMQ(t, noDedup)
	s := onAnyCluster(t)
	p := s.producer()
	send := func(body, key string) *primitive.SendResult {
		return s.send(p, s.stockMessageWith(body, message.PropertyDedupKey, key))
	}
	first := send("first", "order-1")
	send("other", "order-2")
	again := send("again", "order-1")
	want(t, "the offset id", again.OffsetMsgID, first.OffsetMsgID)
	want(t, "the offset", again.QueueOffset, first.QueueOffset)
	s.wantQueue("first", "other")

	s.topic = s.newTopic(1)
	send("elsewhere", "order-1")
	s.wantQueue("elsewhere")
}

func TestRacedSendsAndTimersAreDeduplicated(t *testing.T) {
	failsOnRocketMQ(t, noDedup)
	s := onAnyCluster(t)
	rival, keys := s.dial(), numbered("order", 100)
	for _, key := range keys {
		raced := rival.Go(s.keyed(key, key).Request())
		want(t, "the receipt", s.client.Send(s.keyed(key, key)), rival.Receipt(raced()))
	}
	timer := s.keyed("timer", "timer").After(100 * time.Millisecond)
	want(t, "the timer's position", s.client.Send(timer).Position, s.client.Send(timer).Position)
	s.letTimePass(100 * time.Millisecond)
	s.wantQueue(append(keys, "timer")...)
}

func TestTransactionsWithOneDedupKeyAreDeliveredOnce(t *testing.T) {
	failsOnRocketMQ(t, noDedup)
	s := onAnyCluster(t)
	p := s.transactionProducer(always(stock.Commit, stock.Commit))
	for _, key := range []string{"order-1", "order-1", "last"} {
		s.transact(p, s.stockMessageWith(key, message.PropertyDedupKey, key))
	}
	s.wantConsumed(s.consumer(s.group, "*"), "order-1", "last")
	s.wantQueue("order-1", "last")
}

// An application that tries its transaction again must not lose the message to the attempt that failed.
func TestFailedTransactionDoesNotUseUpItsDedupKey(t *testing.T) {
	s := onAnyCluster(t)
	s.client.Do(s.client.SendHalf(s.keyed("rolled back", "order-1")).Rollback())
	s.client.Do(s.client.SendHalf(s.keyed("after a rollback", "order-1")).Commit())

	abandoned, second := s.client.SendHalf(s.keyed("abandoned", "order-2")), s.client.SendHalf(s.keyed("beside an open one", "order-2"))
	s.client.Do(second.Commit())
	s.client.Do(abandoned.Rollback())
	s.wantQueue("after a rollback", "beside an open one")
}

func TestDedupKeysOutliveARestart(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			failsOnRocketMQ(t, noDedup)
			s := onOwnCluster(t, rig.Settings{"mappedFileSizeCommitLog": "4096"})
			first := s.client.Send(s.keyed("sent", "order-1"))
			s.client.Do(s.client.SendHalf(s.keyed("committed", "order-2")).Commit())
			for range 5 { // The keys must then come from a checkpoint.
				s.client.Send(wire.Message{Topic: "filler", Body: strings.Repeat("x", 4096)})
			}

			s.restart(end)
			want(t, "the receipt", s.client.Send(s.keyed("again", "order-1")), first)
			s.client.Call(s.client.SendHalf(s.keyed("again", "order-2")).Commit())
			s.wantQueue("sent", "committed")
		})
	}
}

func TestDedupKeyIsFreeAfterItsWindow(t *testing.T) {
	failsOnRocketMQ(t, noDedup)
	const window = 500 * time.Millisecond
	s := onOwnCluster(t, rig.Settings{"dedupWindow": millis(window)})
	start := time.Now()
	rig.Eventually(t, func() error { return atLeast("the offset", s.client.Send(s.keyed("order", "order-1")).QueueOffset, 1) })
	wantNoSooner(t, "the second message", time.Now(), start, window)
}
