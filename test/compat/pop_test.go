package compat

// POP, in which each message is acknowledged by itself. The Go client lacks it.

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	// invisibility is long enough to acknowledge a message on a busy machine, and short enough to wait for.
	invisibility = 3 * time.Second
	// instantly is the invisibility of a message that is to come again at once.
	instantly = time.Millisecond
)

// pop is a pop by the scene's group, whose messages do not come again while the test runs.
func (s *scene) pop() wire.Pop { return wire.Pop{Topic: s.topic, Group: s.group} }

func (s *scene) popFor(invisible time.Duration) wire.Pop {
	return wire.Pop{Topic: s.topic, Group: s.group, Invisible: invisible}
}

// wantPopped pops as many messages as there are bodies, and asserts that they are those, in order.
func (s *scene) wantPopped(p wire.Pop, bodies ...string) []wire.Delivery {
	s.t.Helper()
	deliveries := s.client.AwaitPop(p, len(bodies))
	wantSame(s.t, "what is popped", poppedBodies(deliveries), bodies)
	return deliveries
}

// wantNothingToPop asserts that a pop that waits for some time gets nothing.
func (s *scene) wantNothingToPop(p wire.Pop, hold time.Duration) {
	s.t.Helper()
	p.Hold = hold
	wantSame(s.t, "what is popped", poppedBodies(s.client.Pop(p)), nil)
}

func poppedBodies(deliveries []wire.Delivery) (bodies []string) {
	for _, d := range deliveries {
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

func TestPoppedMessageComesAgainUnlessAcknowledged(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b", "c")
	start := time.Now()
	first := s.wantPopped(s.popFor(invisibility), "a", "b", "c")
	s.client.Do(first[2].Ack())
	s.client.Do(first[0].Ack())
	s.client.Do(first[0].Ack()) // as after a lost reply

	again := s.wantPopped(s.popFor(invisibility), "b")[0]
	wantNoSooner(t, "the second delivery", time.Now(), start, invisibility)
	want(t, "the counts of retries", [2]int32{first[1].Reconsumes, again.Reconsumes}, [2]int32{0, 1})
	want(t, "the topic", again.Topic, s.topic)
	want(t, "the id", again.Properties.Get(message.PropertyID), first[1].Properties.Get(message.PropertyID))
	s.client.Do(again.Ack())
	s.wantNothingToPop(s.pop(), 2*invisibility)
	s.wantPopped(wire.Pop{Topic: s.topic, Group: newName("group")}, "a", "b", "c")
}

func TestBatchAcknowledgesJustWhatItNames(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(2)
	s.sendEach(s.producer(), numbered("order", 24)...)
	deliveries := s.client.AwaitPop(s.popFor(invisibility), 24)
	left := deliveries[9]
	s.client.Do(wire.AckBatch(slices.Delete(deliveries, 9, 10)...))
	s.wantPopped(s.pop(), string(left.Body))
	s.wantNothingToPop(s.pop(), invisibility)
}

func TestInvisibilityIsChanged(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("longer", "shorter", "acknowledged")
	longer, rest := s.wantPopped(s.popFor(invisibility), "longer")[0], s.wantPopped(s.pop(), "shorter", "acknowledged")
	start := time.Now()
	longer = s.client.Hidden(longer, s.client.Call(longer.Hide(time.Hour)))
	wantNoSooner(t, "the time in the new handle", longer.VisibleAt(), start, time.Hour)
	s.client.Do(s.client.Hidden(rest[1], s.client.Call(rest[1].Hide(invisibility))).Ack())
	s.client.Do(rest[0].Hide(invisibility))

	want(t, "the count of retries", s.wantPopped(s.pop(), "shorter")[0].Reconsumes, 1)
	wantNoSooner(t, "the second delivery", time.Now(), start, invisibility)
	s.wantNothingToPop(s.pop(), invisibility)
}

func TestSuspendedDeliveryIsNotAnAttempt(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("order")
	s.client.Do(wire.With(s.wantPopped(s.pop(), "order")[0].Hide(time.Second), "suspend", true))
	want(t, "the count of retries", s.wantPopped(s.pop(), "order")[0].Reconsumes, 0)
}

func TestSlowConsumerMayAcknowledgeButNotHide(t *testing.T) {
	failsOnRocketMQ(t, "a second delivery is a copy, which the first one's handle knows nothing of")
	s := onAnyCluster(t)
	s.fill("order")
	slow := s.wantPopped(s.popFor(time.Second), "order")[0]
	s.wantPopped(s.popFor(time.Second), "order")
	want(t, "the code for hiding it", s.client.Call(slow.Hide(time.Hour)).Code, protocol.NoMessage)
	s.client.Do(slow.Ack())
	s.wantNothingToPop(s.pop(), invisibility)
}

func TestPopFilters(t *testing.T) {
	s := onAnyCluster(t)
	s.fillOrders()
	for body, p := range map[string]wire.Pop{"small": {Filter: "paid || sent"}, "large": {Filter: "amount > 100", SQL: true}} {
		p.Topic, p.Group = s.topic, newName("group")
		s.client.Do(s.wantPopped(p, body)[0].Ack())
		s.wantNothingToPop(p, 0)
		rig.Eventually(t, func() error { return same("the group's offset", s.client.GroupOffset(p.Group, s.topic, 0), 4) })
	}
}

func TestPopGetsWhatHasEnteredAQueue(t *testing.T) {
	s := onAnyCluster(t)
	s.sendHalf("open")
	s.client.Do(s.sendHalf("rolled back").Rollback())
	s.client.Send(s.message("pending").After(time.Hour))
	s.client.Do(s.sendHalf("committed").Commit())
	s.wantPopped(s.pop(), "committed")
	s.client.Send(s.message("fired").After(time.Second))
	s.wantPopped(s.pop(), "fired")
	s.wantNothingToPop(s.pop(), 0)
}

// holdPop starts a pop that has to wait, and returns a function that waits for what it gets.
func (s *scene) holdPop(p wire.Pop) func() []wire.Delivery {
	s.t.Helper()
	p.Hold = longHold
	client, start := s.dial(), time.Now()
	reply := client.Go(p.Request())
	client.MaxOffset(s.topic, 0) // A held pop does not hold up its connection.
	return func() []wire.Delivery {
		s.t.Helper()
		deliveries := client.Popped(p, reply())
		want(s.t, "whether the pop was answered before its time was up", time.Since(start) < longHold, true)
		return deliveries
	}
}

func TestHeldPopWakes(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(4)
	start := time.Now()
	s.wantNothingToPop(s.pop(), time.Second)
	wantNoSooner(t, "the end of an empty pop", time.Now(), start, time.Second*9/10)

	held := s.holdPop(s.popFor(time.Second))
	s.client.Send(wire.Message{Topic: s.topic, Queue: 3, Body: "order"})
	wantSame(t, "what a send brings", poppedBodies(held()), []string{"order"})
	wantSame(t, "what the end of its invisibility brings", poppedBodies(s.holdPop(s.pop())()), []string{"order"})
}

func TestStoppingBrokerAnswersHeldPops(t *testing.T) {
	failsOnRocketMQ(t, "it closes their connections")
	s := onOwnCluster(t, nil)
	p := s.pop()
	p.Hold = longHold
	held := s.client.Go(p.Request())
	s.client.MaxOffset(s.topic, 0)
	rig.Must(t, s.broker.Stop())
	if reply := held(); reply.Code != protocol.NothingToPop && reply.Code != protocol.Unavailable {
		t.Fatalf("the pop got %v", protocol.Refusal(reply))
	}
}

func TestMoreConsumersThanQueuesShareABacklog(t *testing.T) {
	const consumers = 8
	s := onAnyCluster(t)
	orders := numbered("order", 400)
	s.fill(orders...)
	p, got := s.pop(), []string{}
	p.Max = 5
	var clients []*wire.Client
	for range consumers { // Each is at work on the one queue while all the others are.
		clients = append(clients, s.dial())
		got = append(got, poppedBodies(clients[len(clients)-1].AwaitPop(p, p.Max))...)
	}
	rig.Eventually(t, func() error {
		var replies []func() *remoting.Command
		for _, client := range clients {
			replies = append(replies, client.Go(p.Request()))
		}
		for i, client := range clients {
			for _, d := range client.Popped(p, replies[i]()) {
				got = append(got, string(d.Body))
				client.Notify(d.Ack())
			}
		}
		return atLeast("messages popped", len(got), len(orders))
	})
	wantSame(t, "what was popped", slices.Sorted(slices.Values(got)), orders)
}

func TestPoppedMessageThatIsOutOfRetriesIsADeadLetter(t *testing.T) {
	failsOnRocketMQ(t, "it only counts the retries, and Java's client drops the message")
	s := onAnyCluster(t)
	const retries = 17
	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: true, MaxRetries: retries})
	s.fill("order")
	for attempt := range int32(retries + 1) {
		// Java's client would drop the message at 16, and acknowledge it.
		want(t, "the count of retries", s.wantPopped(s.popFor(instantly), "order")[0].Reconsumes, min(attempt, 15))
	}
	s.wantNothingToPop(s.pop(), time.Second)
	s.awaitDeadLetters(1)
	s.wantDeadLetterQueue("order")
	s.awaitGroupOffset(1)
}

func TestGroupsOffsetIsItsLowestUnacknowledged(t *testing.T) {
	failsOnRocketMQ(t, "it moves the offset past all that was popped, so lag hides what is unacknowledged")
	s := onAnyCluster(t)
	s.fill("a", "b", "c", "d")
	deliveries := s.wantPopped(s.pop(), "a", "b", "c")
	for _, step := range []struct{ ack, offset int64 }{{2, 0}, {0, 1}, {1, 3}} {
		s.client.Do(deliveries[step.ack].Ack())
		want(t, "the group's offset", s.groupOffset(), step.offset)
	}
}

func TestPopGoesOnWhereAGroupsPullsStopped(t *testing.T) {
	s := onAnyCluster(t)
	s.haveRead(2)
	s.fill("next")
	s.wantPopped(s.pop(), "next")
}

func TestResetIsPoppedAgain(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b", "c")
	old := s.wantPopped(s.pop(), "a", "b", "c")
	s.client.Do(wire.AckBatch(old[:2]...))
	s.client.Reset(s.resetTo(1))
	for _, d := range s.wantPopped(s.pop(), "b", "c") {
		want(t, "the count of retries", d.Reconsumes, 0)
	}
	if !onRocketMQ { // It takes any acknowledgement.
		want(t, "the code for an acknowledgement from before", s.client.Call(old[2].Ack()).Code, protocol.NoMessage)
	}
}

func TestPopGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			if name != "SIGTERM" {
				failsOnRocketMQ(t, "it writes offsets only every few seconds, and so delivers acknowledged messages again")
			}
			s := onOwnCluster(t, nil)
			s.fill("acknowledged", "hidden", "acknowledged later", "lapses", "new")
			out := s.wantPopped(s.pop(), "acknowledged", "hidden", "acknowledged later", "lapses")
			s.client.Do(out[0].Ack())
			start := time.Now()
			s.client.Do(out[3].Hide(invisibility))

			s.restart(end)
			s.client.Do(out[2].Ack())
			retries := map[string]int32{}
			for _, d := range s.client.AwaitPop(s.pop(), 2) {
				retries[string(d.Body)] = d.Reconsumes
			}
			wantNoSooner(t, "the second delivery", time.Now(), start, invisibility)
			wantEqual(t, "what is popped, with its count of retries", retries, map[string]int32{"lapses": 1, "new": 0})
			s.wantNothingToPop(s.pop(), 0)
			s.client.Do(out[1].Ack())
			if !onRocketMQ { // Its offset is past all that was popped.
				want(t, "the group's offset", s.groupOffset(), 3)
			}
		})
	}
}

func TestManyLargeDeadLettersAreMadeAFewAtATime(t *testing.T) {
	failsOnRocketMQ(t, "the pop's batch and maxRetries are EscrowMQ's own")
	const count = 24
	s := onAnyCluster(t)
	s.fill(slices.Repeat([]string{strings.Repeat("x", 1<<20)}, count)...)
	for _, d := range s.client.AwaitPop(s.pop(), count) {
		s.client.Do(d.Hide(0))
	}
	s.client.Call(wire.With(s.pop().Request(), "batch", 1024, "maxRetries", 0))
	mostAtOnce, atOnce := 0, map[int64]int{}
	for _, m := range s.client.Read(wire.Pull{Topic: s.deadLetterTopic()}) {
		atOnce[m.StoredAt]++
		mostAtOnce = max(mostAtOnce, atOnce[m.StoredAt])
	}
	if s.awaitDeadLetters(count); mostAtOnce > 5 {
		t.Fatalf("%d MiB of dead letters went into one entry", mostAtOnce)
	}
}
