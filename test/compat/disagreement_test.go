package compat

// Groups whose members subscribe differently, as in a rolling deploy.

import (
	"slices"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	noFlags         = "it flags no group"
	oneSubscription = "it keeps one subscription for the whole group, and what the others want is lost"
)

// owning makes a stock consumer take the queue with one id in each topic, so that none changes hands.
func owning(id int) consumer.Option {
	return consumer.WithStrategy(func(_, _ string, queues []*primitive.MessageQueue, _ []string) []*primitive.MessageQueue {
		return slices.DeleteFunc(slices.Clone(queues), func(q *primitive.MessageQueue) bool { return q.QueueId != id })
	})
}

func TestRollingDeployThatAddsATagLosesNothing(t *testing.T) {
	t.Parallel()
	for name, oldQueue := range map[string]int{"the old member owns the retries": 0, "the new member owns the retries": 1} {
		t.Run(name, func(t *testing.T) {
			failsOnRocketMQ(t, oneSubscription)
			s := onQuickCluster(t)
			s.topic = s.newTopic(2)
			older := s.subscribe(s.group, stock.Subscription{Filter: "A"}, owning(oldQueue))
			newer := s.subscribe(s.group, stock.Subscription{
				Filter: "A || B", Fails: func(m *primitive.MessageExt) bool { return m.GetTags() == "B" && m.ReconsumeTimes < 2 },
			}, owning(1-oldQueue))
			s.client.AwaitFlag(s.group, protocol.FlagFiltersDiffer)

			p, as, bs := s.producer(), numbered("A", 100), numbered("B", 100)
			wanted := map[bool][]string{false: slices.Concat(bs, bs, bs)} // by whether the old member gets them
			for _, body := range as {
				toOlder := s.send(p, s.stockMessage(body).WithTag("A")).MessageQueue.QueueId == oldQueue
				wanted[toOlder] = append(wanted[toOlder], body)
			}
			for _, body := range bs {
				s.send(p, s.stockMessage(body).WithTag("B"))
			}

			s.wantConsumed(newer, wanted[false]...)
			rig.Eventually(t, func() error { return atLeast("handoffs finished", -s.client.Group(s.group).Handoffs, 0) })
			s.wantConsumed(older, wanted[true]...)
			s.awaitDeadLetters(0)
			rig.Must(t, older.Shutdown())
			s.client.AwaitNoFlags(s.group)
		})
	}
}

func TestMessageThatOnlyAPullConsumerWantsIsADeadLetter(t *testing.T) {
	failsOnRocketMQ(t, oneSubscription)
	s := onAnyCluster(t)
	s.dial().JoinPullConsumers(s.group, s.topic, "A || B")
	owner := s.subscribe(s.group, stock.Subscription{Filter: "A"}, owning(0))
	s.fillTagged("B", "unwanted", "A")

	s.wantConsumed(owner, "[A]")
	letter := s.awaitDeadLetters(1)[0]
	want(t, "the dead letter's tag", letter.Tag, "B")
	wantMention(t, "the reason", letter.Reason, "push consumers")
}

func TestHandoffOutlivesAKill(t *testing.T) {
	failsOnRocketMQ(t, oneSubscription)
	s := onOwnCluster(t, nil)
	s.dial().JoinConsumers(s.group, s.topic, "A || B") // It never answers.
	s.client.JoinConsumers(s.group, s.topic, "A")
	s.fillTagged("B", "A")
	wantSame(t, "what the owner pulls", wire.Bodies(s.client.Read(wire.Pull{Topic: s.topic, Group: s.group})), []string{"[A]"})
	s.client.Do(wire.WriteOffset(s.group, s.topic, 0, 2))

	s.restart((*rig.Server).Kill)
	s.wantConsumed(s.consumer(s.group, "A || B"), "[B]")
}

func TestMembersOnDifferentTopicsAreFlagged(t *testing.T) {
	failsOnRocketMQ(t, noFlags)
	s := onAnyCluster(t)
	s.consumer(s.group, "*")
	stray := s.subscribe(s.group, stock.Subscription{Topic: s.newTopic(1)})
	wantMention(t, "the flag", s.client.AwaitFlag(s.group, protocol.FlagTopicsDiffer), "1 of 2")
	rig.Must(t, stray.Shutdown())
	s.client.AwaitNoFlags(s.group)
}

// Within one process, stock clients with one id share a connection.
func TestMembersWithOneClientIDAreFlagged(t *testing.T) {
	failsOnRocketMQ(t, noFlags)
	s := onAnyCluster(t)
	twin := s.dial()
	twin.ID = s.client.ID
	s.client.JoinConsumers(s.group, s.topic, "*")
	twin.JoinConsumers(s.group, s.topic, "*")
	wantMention(t, "the flag", s.client.AwaitFlag(s.group, protocol.FlagDuplicateClientID), twin.ID)
	twin.Close()
	s.client.AwaitNoFlags(s.group)
}

func TestPopWaitsForAHeartbeatWhileMembersDisagree(t *testing.T) {
	failsOnRocketMQ(t, oneSubscription)
	s := onOwnCluster(t, nil)
	s.dial().JoinConsumers(s.group, s.topic, "A")
	s.dial().JoinConsumers(s.group, s.topic, "B")
	s.fillTagged("B", "A")
	s.restart((*rig.Server).Kill)
	pop := wire.Pop{Topic: s.topic, Group: s.group, Filter: "A"}
	want(t, "the code of a stranger's pop", s.client.Call(pop.Request()).Code, protocol.NoSubscription)
	s.client.JoinConsumers(s.group, s.topic, "A")
	s.wantPopped(pop, "[A]")
	want(t, "the handoffs", s.client.Group(s.group).Handoffs, 1)
}
