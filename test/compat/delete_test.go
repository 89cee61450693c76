package compat

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/admin"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) deleteTopic() {
	s.t.Helper()
	rig.Must(s.t, s.admin().DeleteTopic(s.t.Context(), admin.WithTopicDelete(s.topic), admin.WithBrokerAddrDelete(s.brokerAddr)))
}

func TestStockAdminDeletesATopic(t *testing.T) {
	s := onAnyCluster(t)
	s.haveRead(3)
	s.deleteTopic()
	s.client.Do(wire.Request(protocol.DeleteTopic, "topic", s.topic)) // as after a lost reply
	s.nameServer().Do(wire.Request(protocol.DeleteRoute, "topic", s.topic))
	want(t, "the code for its settings", s.client.Call(wire.Request(protocol.TopicConfig, "topic", s.topic)).Code, protocol.NoTopic)
	s.wantNoRoute(s.topic)
	topics := wire.Ask[topicList](s.nameServer(), wire.Request(protocol.ListTopics))
	want(t, "whether it is listed", slices.Contains(topics.TopicList, s.topic), false)

	s.client.CreateTopic(s.topic, 1, protocol.PermReadWrite)
	s.awaitRoute(s.topic, s.brokerAddr)
	s.fill("new")
	s.wantConsumed(s.consumer(s.group, "*"), "new")
}

func TestTopicThatIsMadeAgainHasNothingOfTheOldOne(t *testing.T) {
	failsOnRocketMQ(t, "the old topic's timers fire into the new one, and its index still finds the old messages")
	s := onOwnCluster(t, nil)
	old := s.client.Send(s.withKeys("old", "user-1"))
	s.wantPopped(s.popFor(time.Second), "old")
	s.client.Send(s.withKeys("timer", "user-1").After(cancelWindow))
	s.deleteTopic()
	s.client.CreateTopic(s.topic, 1, protocol.PermReadWrite)
	s.client.Send(s.withKeys("new", "user-1"))

	s.restart((*rig.Server).Kill)
	s.letTimePass(cancelWindow)
	s.wantFound(wire.Query{Key: "user-1"}, "new")
	s.wantNotViewed("an old message", old.Position)
	wantSame(t, "what is popped", poppedBodies(s.client.Pop(s.pop())), []string{"new"})
	s.wantConsumed(s.consumer(newName("group"), "*"), "new")
}

// The Go client's admin reports success whatever it is told, so the refusal is logged.
func TestTopicWithOpenTransactionsIsNotDeleted(t *testing.T) {
	failsOnRocketMQ(t, "it deletes the topic")
	s := onOwnCluster(t, nil)
	half, logged := s.sendHalf("order"), len(s.broker.Log())
	s.deleteTopic()
	want(t, "the name of the topic that is still there", s.topicConfig().Name, s.topic)
	wantMention(t, "the log", s.broker.Log()[logged:], "transaction")
	wantMention(t, "the broker's refusal", s.client.Call(wire.Request(protocol.DeleteTopic, "topic", s.topic)).Remark, "transaction")
	wantMention(t, "the NameServer's refusal", s.nameServer().Call(wire.Request(protocol.DeleteRoute, "topic", s.topic)).Remark, rig.BrokerName)

	s.client.Do(half.Commit())
	s.wantQueue("order")
	s.deleteTopic()
	s.wantNoRoute(s.topic)
}

func TestStockAdminsBadTopicIsLogged(t *testing.T) {
	failsOnRocketMQ(t, "the suite does not read its logs")
	s := onOwnCluster(t, nil)
	rig.Must(t, s.admin().CreateTopic(t.Context(), admin.WithTopicCreate("bad/name"), admin.WithBrokerAddrCreate(s.brokerAddr)))
	wantMention(t, "the log", s.broker.Log(), "bad/name")
}

func TestDeletedGroupKeepsItsOffsetsUnlessAsked(t *testing.T) {
	s := onAnyCluster(t)
	s.haveRead(3)
	s.client.Close()
	s.client = s.dial()
	for _, test := range []struct {
		clean  bool
		offset int64
	}{{false, 3}, {true, 0}} {
		s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: false})
		s.client.Do(wire.Request(protocol.DeleteGroup, "groupName", s.group, "cleanOffset", test.clean))
		want(t, "the offset", s.groupOffset(), test.offset)
		want(t, "the code of a pull", s.client.Pull(wire.Pull{Topic: s.topic, Group: s.group, Filter: "*"}).Code, protocol.Success)
	}
}

func TestDeletedGroupKeepsItsDeadLetters(t *testing.T) {
	failsOnRocketMQ(t, noHeldLetters)
	s := onAnyCluster(t)
	s.bury("order-1")
	s.client.Do(wire.Request(protocol.DeleteGroup, "groupName", s.group, "cleanOffset", true))
	s.wantLetters(protocol.ListDeadLetters, protocol.DeadLetterQuery{}, "order-1")
}

func TestDeletingATopicThatSendsKeepCreating(t *testing.T) {
	s := onOwnCluster(t, nil)
	var senders sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for range 4 {
		sender := s.dial()
		senders.Go(func() {
			for ctx.Err() == nil {
				sender.Call(s.message("order").Request())
			}
		})
	}
	for range 200 {
		s.client.Do(wire.Request(protocol.DeleteTopic, "topic", s.topic))
	}
	stop()
	senders.Wait()
	s.client.Send(s.message("order"))
}

func TestConsumerThatOutlastsItsTopicReadsTheNextFromItsStart(t *testing.T) {
	failsOnRocketMQ(t, "the consumer goes on from its old offset")
	s := onOwnCluster(t, rig.Settings{"autoCreateTopicEnable": "false"})
	s.fill(numbered("old", 5)...)
	inbox := s.consumer(s.group, "*")
	s.awaitGroupOffset(5)
	s.client.Do(wire.Request(protocol.DeleteTopic, "topic", s.topic))
	s.client.CreateTopic(s.topic, 1, protocol.PermReadWrite)
	s.fill(numbered("new", 8)...)
	s.wantConsumed(inbox, slices.Concat(numbered("new", 8), numbered("old", 5))...)
}

func TestMessageIsRetriedAgainOnceItsPendingRetryHasBeenDeleted(t *testing.T) {
	s := onOwnCluster(t, nil)
	position := s.client.Send(s.message("order")).Position
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.client.Do(s.sendBack(position, 1))
	s.client.Do(wire.Request(protocol.DeleteTopic, "topic", s.retryTopic()))
	s.client.Do(s.sendBack(position, 1))
	rig.Eventually(t, func() error { return atLeast("the retries", s.client.MaxOffset(s.retryTopic(), 0), 1) })
}
