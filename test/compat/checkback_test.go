package compat

// When the broker asks about an open transaction, and whom.

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// checkedOnce are settings under which no check is repeated while a test runs.
var checkedOnce = rig.Settings{"transactionTimeOut": "100", "transactionCheckInterval": millis(time.Hour)}

// letChecksPass returns when a half sent now, by another group, has been checked n times.
// It is how a test lets the broker's time go by. Checks that were sent to s.client meanwhile have arrived.
func (s *scene) letChecksPass(n int) {
	s.t.Helper()
	witness, m := s.dial(), s.message("witness")
	m.Group = newName("group")
	witness.JoinProducers(m.Group)
	half := witness.SendHalf(m)
	witness.AwaitCheck(half, n)
	witness.Do(half.Rollback())
	s.client.MaxOffset(s.topic, 0)
}

func TestCheckCarriesTheMessage(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(2)
	m := s.message("order")
	m.Queue, m.Tag = 1, "paid"
	s.client.JoinProducers(s.group)
	check := s.client.AwaitCheck(s.client.SendHalf(m), 1)

	want(t, "the topic", check.Message.Topic, s.topic)
	want(t, "the queue", check.Message.QueueID, 1)
	want(t, "the body", string(check.Message.Body), "order")
	want(t, "the tag", check.Message.Properties.Get(message.PropertyTag), "paid")
	want(t, "the group", check.Group, s.group)

	s.client.Do(check.Commit())
	rig.Eventually(t, func() error { return atLeast("messages in its queue", s.client.MaxOffset(s.topic, 1), 1) })
}

func TestFirstCheckGoesByTheBrokersClock(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"right": 0, "an hour slow": -time.Hour, "an hour fast": time.Hour} {
		t.Run("the producer's is "+name, func(t *testing.T) {
			if skew != 0 {
				failsOnRocketMQ(t, "it goes by the producer's clock, and checks at once")
			}
			s := onQuickCluster(t)
			s.client.JoinProducers(s.group)
			start, m := time.Now(), s.message("order")
			m.BornAt = start.Add(skew)
			wantNoSooner(t, "the check", s.client.AwaitCheck(s.client.SendHalf(m), 1).ArrivedAt, start, firstCheckAge)
		})
	}
}

func TestImmunityTimePutsOffTheFirstCheck(t *testing.T) {
	s := onQuickCluster(t)
	s.client.JoinProducers(s.group)
	start, m := time.Now(), s.message("order")
	m.Properties = m.Properties.With(message.PropertyCheckImmunity, "3")
	wantNoSooner(t, "the check", s.client.AwaitCheck(s.client.SendHalf(m), 1).ArrivedAt, start, 3*time.Second)
}

func TestDecidedTransactionIsNoLongerChecked(t *testing.T) {
	failsOnRocketMQ(t, "each check makes a copy of the half, which the sender's decision leaves open")
	s := onQuickCluster(t)
	committed, rolledBack := s.sendHalf("committed"), s.sendHalf("rolled back")
	s.client.AwaitCheck(rolledBack, 1)
	s.client.Do(committed.Commit())
	s.client.Do(rolledBack.Rollback())
	s.letChecksPass(1) // Any check that crossed the decisions has now arrived.

	before := len(s.client.Checks())
	s.letChecksPass(1)
	want(t, "the number of further checks", len(s.client.Checks())-before, 0)
}

func TestSenderIsAskedFirst(t *testing.T) {
	failsOnRocketMQ(t, "it checks only once in each interval, and asks the group's members in turn")
	s := onOwnCluster(t, checkedOnce)
	var members []*wire.Client
	for range 4 {
		members = append(members, s.dial())
		members[len(members)-1].JoinProducers(s.group)
	}
	for _, sender := range slices.Backward(members) {
		sender.AwaitCheck(sender.SendHalf(s.message("order")), 1)
	}
	for _, member := range members {
		want(t, "the number of checks that a member got", len(member.Checks()), 1)
	}
}

func TestChecksRotateOverTheGroupOnSilence(t *testing.T) {
	s := onQuickCluster(t)
	second, third, outsider := s.dial(), s.dial(), s.dial()
	second.JoinProducers(s.group)
	third.JoinProducers(s.group)
	outsider.JoinProducers(newName("group"))
	half := s.sendHalf("order")

	s.client.AwaitCheck(half, 1)
	second.AwaitCheck(half, 1)
	third.Do(third.AwaitCheck(half, 1).Commit())
	s.wantQueue("order")
	want(t, "the number of checks outside the group", len(outsider.Checks()), 0)
}

func TestSenderIsKnownWithoutAHeartbeat(t *testing.T) {
	failsOnRocketMQ(t, "it knows producers only by their heartbeats")
	s := onQuickCluster(t)
	s.client.AwaitCheck(s.client.SendHalf(s.message("order")), 1)
}

// returns are the ways in which a producer shows that it is back.
var returns = map[string]func(*scene, *wire.Client){
	"by a heartbeat": func(s *scene, c *wire.Client) { c.JoinProducers(s.group) },
	"by a send":      func(s *scene, c *wire.Client) { c.Send(wire.Message{Topic: s.newTopic(1), Group: s.group, Body: "x"}) },
}

// abandonHalf leaves a transaction open, with no producer of its group connected.
func (s *scene) abandonHalf(body string) wire.Half {
	s.t.Helper()
	sender := s.dial()
	defer sender.Close()
	return sender.SendHalf(s.message(body))
}

func TestAbsenceUsesUpNoChecks(t *testing.T) {
	t.Parallel()
	for name, comeBack := range returns {
		t.Run("back "+name, func(t *testing.T) {
			failsOnRocketMQ(t, "it counts checks that it cannot send, and then discards the message")
			s := onQuickCluster(t)
			half := s.abandonHalf("order")
			s.letChecksPass(checkMax - 1)
			s.letChecksPass(2)

			comeBack(s, s.client)
			check := s.client.AwaitCheck(half, 1)
			if count, err := strconv.Atoi(check.Message.Properties.Get(message.PropertyCheckCount)); err != nil || count >= checkMax {
				t.Fatalf("the first check that could be sent is counted as number %d (%v)", count, err)
			}
			s.client.Do(check.Commit())
			s.wantQueue("order")
		})
	}
}

func TestProducerIsCheckedAsSoonAsItIsBack(t *testing.T) {
	t.Parallel()
	for name, comeBack := range returns {
		t.Run(name, func(t *testing.T) {
			failsOnRocketMQ(t, "it checks only once in each interval")
			s := onOwnCluster(t, checkedOnce)
			half := s.abandonHalf("order")
			s.letChecksPass(1)

			comeBack(s, s.client)
			s.client.Do(s.client.AwaitCheck(half, 1).Commit())
			s.wantQueue("order")
		})
	}
}

func TestParkedTransactionIsAskedAboutSlowlyAndCanBeDecided(t *testing.T) {
	t.Parallel()
	for name, answered := range map[string]bool{"after silence": false, `after "unknown"`: true} {
		t.Run(name, func(t *testing.T) {
			failsOnRocketMQ(t, "it discards the message after the last check")
			s := onQuickCluster(t)
			half := s.sendHalf("order")
			for nth := 1; nth <= checkMax; nth++ {
				if check := s.client.AwaitCheck(half, nth); answered {
					s.client.Notify(check.Unknown())
				}
			}
			parkedAt, later := s.client.AwaitCheck(half, checkMax).ArrivedAt, s.client.AwaitCheck(half, checkMax+2)
			wantNoSooner(t, "the check", later.ArrivedAt, parkedAt, 8*checkInterval)

			s.client.Do(later.Commit())
			s.wantQueue("order")
		})
	}
}

func TestChecksInFlightAreCapped(t *testing.T) {
	failsOnRocketMQ(t, "it checks only once in each interval, and then everything at once")
	const open = 3000
	s := onOwnCluster(t, checkedOnce)
	s.client.SendHalves(slices.Repeat([]wire.Message{s.message("order")}, open)...)
	s.letChecksPass(1)
	if got := len(s.client.Checks()); got == 0 || got == open {
		t.Fatalf("a producer that answers nothing got %d checks for %d transactions", got, open)
	}

	answered := 0
	rig.Eventually(t, func() error {
		for _, check := range s.client.Checks()[answered:] {
			s.client.Notify(check.Commit())
			answered++
		}
		if got := s.client.MaxOffset(s.topic, 0); got != open {
			return fmt.Errorf("%d checks were answered, and %d of %d messages delivered", answered, got, open)
		}
		return nil
	})
}
