package compat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const year = 365 * 24 * time.Hour

// levelDelay returns the delay of a level among those of a messageDelayLevel.
func levelDelay(t *testing.T, levels string, level int) time.Duration {
	t.Helper()
	words := strings.Fields(levels)
	delay, err := time.ParseDuration(words[min(level, len(words))-1])
	rig.Must(t, err)
	return delay
}

// letTimePass returns when the broker's timers have got past a delay from now.
func (s *scene) letTimePass(delay time.Duration) {
	s.t.Helper()
	topic := s.newTopic(1)
	s.client.Send(wire.Message{Topic: topic, Body: "alarm"}.After(delay))
	s.client.AwaitLength(topic, 1)
}

func (s *scene) wantMarkedAsDelayed(got stock.Delivery) {
	s.t.Helper()
	want(s.t, "the topic", got.Topic, s.topic)
	want(s.t, "the real topic", got.GetProperty(message.PropertyRealTopic), s.topic)
	want(s.t, "the real queue", got.GetProperty(message.PropertyRealQueueID), "0")
}

func TestDelayLevels(t *testing.T) {
	s := onQuickCluster(t)
	inbox, p := s.idleConsumer(), s.producer()
	levels, start := map[string]int{"first": 1, "second": 2, "beyond the last": 99}, time.Now()
	for body, level := range levels {
		s.send(p, s.stockMessage(body).WithDelayTimeLevel(level))
	}
	s.send(p, s.stockMessage("none").WithDelayTimeLevel(0))

	s.wantConsumed(inbox, "ready", "none", "first", "second", "beyond the last")
	for body, level := range levels {
		wantNoSooner(t, body, delivery(inbox, body).ArrivedAt, start, levelDelay(t, delayLevels, level))
		s.wantMarkedAsDelayed(delivery(inbox, body))
	}
	want(t, "the level", delivery(inbox, "second").GetProperty(message.PropertyDelayLevel), "2")
}

func TestDefaultDelayLevels(t *testing.T) {
	failsOnRocketMQ(t, "it gives no recall handle for a level, and only that shows when a message is due")
	const levels = "1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h"
	s := onOwnCluster(t, nil)
	for level := 1; level <= 19; level++ {
		start, delay := time.Now(), levelDelay(t, levels, level)
		handle, err := protocol.ParseRecallHandle(s.client.Send(s.message("order").With(message.PropertyDelayLevel, level)).RecallHandle)
		rig.Must(t, err)
		due := time.UnixMilli(handle.Due)
		wantNoSooner(t, fmt.Sprint("level ", level), due, start, delay)
		wantNoSooner(t, fmt.Sprint("the latest time for level ", level), time.Now().Add(delay), due, 0)
	}
}

func TestTimerArrivesAsItWasSent(t *testing.T) {
	s := onAnyCluster(t)
	inbox, p, start := s.idleConsumer(), s.producer(), time.Now()
	timers, ids := map[string]int64{
		message.PropertyDelaySeconds: 2, message.PropertyDelayMillis: 2000, message.PropertyDeliverAt: start.UnixMilli() + 2000,
	}, map[string]string{}
	for name, value := range timers {
		ids[name] = s.send(p, s.stockMessageWith(name, name, value).WithTag("paid").WithKeys([]string{"order-1"})).MsgID
	}

	s.wantConsumed(inbox, "ready", message.PropertyDelaySeconds, message.PropertyDelayMillis, message.PropertyDeliverAt)
	for name, value := range timers {
		got := delivery(inbox, name)
		wantNoSooner(t, name, got.ArrivedAt, start, time.Second) // RocketMQ rounds down to a second.
		s.wantMarkedAsDelayed(got)
		want(t, name, got.GetProperty(name), fmt.Sprint(value))
		want(t, "id, tag and key", [3]string{got.MsgId, got.GetTags(), strings.TrimSpace(got.GetKeys())}, [3]string{ids[name], "paid", "order-1"})
		want(t, "whether it has its due time", got.GetProperty(message.PropertyDueAt) != "", true)
	}
}

func TestTimersAreToTheMillisecondAndNeverEarly(t *testing.T) {
	failsOnRocketMQ(t, "it rounds a due time down to a second")
	s := onAnyCluster(t)
	inbox, p, bodies := s.idleConsumer(), s.producer(), numbered("order", 100)
	dues := map[string]time.Time{}
	for i, body := range bodies {
		delay := time.Duration(i+1) * 13 * time.Millisecond
		if dues[body] = time.Now().Add(delay); i%2 == 0 {
			s.send(p, s.stockMessageWith(body, message.PropertyDelayMillis, delay.Milliseconds()))
		} else {
			dues[body] = dues[body].Truncate(time.Millisecond)
			s.send(p, s.stockMessageWith(body, message.PropertyDeliverAt, dues[body].UnixMilli()))
		}
	}
	s.wantConsumed(inbox, append(bodies, "ready")...)
	for body, due := range dues {
		if early := due.Sub(delivery(inbox, body).ArrivedAt); early > 0 {
			t.Errorf("%s came %v early", body, early)
		}
	}
	last := bodies[len(bodies)-1]
	want(t, "the due time", delivery(inbox, last).GetProperty(message.PropertyDueAt), fmt.Sprint(dues[last].UnixMilli()))
}

func TestTimerInThePastIsDeliveredAtOnce(t *testing.T) {
	s := onAnyCluster(t)
	s.client.Send(s.message("past").With(message.PropertyDeliverAt, 1))
	s.client.Send(s.message("negative").After(-time.Hour))
	s.wantQueue("past", "negative")
}

func TestDelaysHaveAnOrderOfPrecedence(t *testing.T) {
	s := onAnyCluster(t)
	s.client.Send(s.message("level").With(message.PropertyDelayLevel, 1).With(message.PropertyDelaySeconds, 3600))
	s.client.Send(s.message("seconds").With(message.PropertyDelaySeconds, 1).After(time.Hour))
	s.client.Send(s.message("millis").After(time.Second).With(message.PropertyDeliverAt, time.Now().Add(time.Hour).UnixMilli()))
	s.wantConsumed(s.consumer(s.group, "*"), "level", "seconds", "millis")
}

func TestBadTimersAreRefused(t *testing.T) {
	s := onAnyCluster(t)
	for _, m := range []wire.Message{
		s.message("a word").With(message.PropertyDelayMillis, "soon"),
		s.message("a fraction").With(message.PropertyDelaySeconds, "1.5"),
		s.message("a date").With(message.PropertyDeliverAt, "2030-01-01"),
		s.message("too many milliseconds").After(year + 48*time.Hour),
		s.message("too many seconds").With(message.PropertyDelaySeconds, int64(2*year/time.Second)),
		s.message("too far off").With(message.PropertyDeliverAt, time.Now().Add(2*year).UnixMilli()),
	} {
		want(t, "the code for "+m.Body, s.client.Call(m.Request()).Code, protocol.IllegalMessage)
	}
	s.wantQueue()
}

func TestTimersReachAYearAndDoNotOverflow(t *testing.T) {
	failsOnRocketMQ(t, "its limit is three days")
	s := onAnyCluster(t)
	s.send(s.producer(), s.stockMessageWith("next year", message.PropertyDelayMillis, year.Milliseconds()))
	for _, name := range []string{message.PropertyDelaySeconds, message.PropertyDelayMillis, message.PropertyDeliverAt} {
		want(t, "the code for the largest "+name, s.client.Call(s.message("never").With(name, int64(1<<63-1)).Request()).Code, protocol.IllegalMessage)
	}
	s.wantQueue()
}

const losesDelayedHalves = "it accepts the half and its commit, and never delivers the message"

func TestCommittedHalfWaitsForItsDelay(t *testing.T) {
	failsOnRocketMQ(t, losesDelayedHalves)
	s := onQuickCluster(t)
	inbox, p, start := s.idleConsumer(), s.transactionProducer(always(stock.Commit, stock.Unknown)), time.Now()
	s.transact(p, s.stockMessage("level").WithDelayTimeLevel(2))
	s.transact(p, s.stockMessageWith("timer", message.PropertyDelayMillis, 1500))

	s.wantConsumed(inbox, "ready", "level", "timer")
	wantNoSooner(t, "the level", delivery(inbox, "level").ArrivedAt, start, levelDelay(t, delayLevels, 2))
	wantNoSooner(t, "the timer", delivery(inbox, "timer").ArrivedAt, start, 1500*time.Millisecond)
	want(t, "the queue's length", len(s.client.Contents(s.topic)), 3)
}

func TestDueHalfWaitsForItsCommit(t *testing.T) {
	failsOnRocketMQ(t, losesDelayedHalves)
	const delay = 500 * time.Millisecond
	s := onAnyCluster(t)
	committed := s.client.SendHalf(s.message("committed").After(delay))
	s.client.Do(s.client.SendHalf(s.message("rolled back").After(delay)).Rollback())
	s.letTimePass(delay)
	s.wantQueue()

	// The delay counted from the send, so it is not served again.
	s.client.Do(committed.Commit())
	s.letTimePass(time.Millisecond)
	s.wantQueue("committed")
}
