package compat

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// fillTagged sends one message for each tag, whose body is that tag in brackets.
func (s *scene) fillTagged(tags ...string) {
	s.t.Helper()
	var last wire.Receipt
	for _, tag := range tags {
		last = s.client.Send(wire.Message{Topic: s.topic, Tag: tag, Body: "[" + tag + "]"})
	}
	s.client.AwaitLength(s.topic, last.QueueOffset+1)
}

func TestConsumerGetsItsTags(t *testing.T) {
	s := onAnyCluster(t)
	s.fillTagged("paid", "", "sent", "Paid", "lost")
	s.wantConsumed(s.consumer(newName("group"), "paid || lost"), "[paid]", "[lost]")
	s.wantConsumed(s.consumer(newName("group"), "*"), "[paid]", "[]", "[sent]", "[Paid]", "[lost]")
}

func TestConsumerGetsAChineseTag(t *testing.T) {
	failsOnRocketMQ(t, "it trusts the Go client's hash of the tag, which differs from its own")
	s := onAnyCluster(t)
	s.fillTagged("已发货", "已支付", "last")
	s.wantConsumed(s.consumer(s.group, "已支付 || last"), "[已支付]", "[last]")
}

// The stock clients filter again, so only a pull shows what the broker sent.
func TestBrokerFiltersByTag(t *testing.T) {
	s := onAnyCluster(t)
	s.fillTagged("a", "b", "", "A", "ab", "*")
	for expression, matches := range map[string][]string{
		"a":         {"[a]"},
		" b ||a|| ": {"[a]", "[b]"},
		"a || *":    {"[a]", "[*]"},
		"c":         {},
	} {
		got := s.client.Read(wire.Pull{Topic: s.topic, Filter: expression})
		wantSame(t, "what "+expression+" matches", wire.Bodies(got), matches)
	}
	want(t, "the reply to a bare ||", s.client.Pull(wire.Pull{Topic: s.topic, Filter: "||"}).Code, protocol.BadSubscription)
}

func TestTagsWithOneJavaHashAreToldApart(t *testing.T) {
	failsOnRocketMQ(t, "it compares hashes, and leaves the rest to the client")
	s := onAnyCluster(t)
	s.fillTagged("Aa", "BB")
	wantSame(t, "what Aa matches", wire.Bodies(s.client.Read(wire.Pull{Topic: s.topic, Filter: "Aa"})), []string{"[Aa]"})
}

func TestPullThatMatchesNothingMovesOn(t *testing.T) {
	s := onAnyCluster(t)
	s.fillTagged("a", "a", "a")
	pulled := s.client.Pull(wire.Pull{Topic: s.topic, Filter: "b"})
	want(t, "the code", pulled.Code, protocol.PullAgain)
	want(t, "the next offset", pulled.Next, 3)
}

func TestPullWithAnUnknownSubscriptionIsRefused(t *testing.T) {
	s := onAnyCluster(t)
	s.fillTagged("a")
	want(t, "the code", s.client.Pull(wire.Pull{Topic: s.topic, Group: s.group}).Code, protocol.NoSubscription)
}

func TestPullOnANewConnectionUsesTheGroupsSubscription(t *testing.T) {
	s := onAnyCluster(t)
	s.fillTagged("a", "b")
	s.client.JoinConsumers(s.group, s.topic, "b")
	wantSame(t, "what was pulled", wire.Bodies(s.dial().Read(wire.Pull{Topic: s.topic, Group: s.group})), []string{"[b]"})
}

func TestAReconnectedMemberIsNotServedWithAnothersFilter(t *testing.T) {
	failsOnRocketMQ(t, "it keeps one subscription for the whole group")
	s := onAnyCluster(t)
	s.fillTagged("a", "b")
	s.client.JoinConsumers(s.group, s.topic, "a")
	other := s.dial()
	other.JoinConsumers(s.group, s.topic, "b")
	other.Close()
	rig.Eventually(t, func() error { return atLeast("members gone", 2-len(s.client.Members(s.group)), 1) })
	want(t, "the code", s.dial().Pull(wire.Pull{Topic: s.topic, Group: s.group}).Code, protocol.NoSubscription)
}

func TestAHeldPullGoesByTheLatestHeartbeat(t *testing.T) {
	failsOnRocketMQ(t, "it serves a connection's requests in any order, so the test cannot know that the pull is held")
	s := onAnyCluster(t)
	s.client.JoinConsumers(s.group, s.topic, "a")
	reply := s.client.Go(wire.Pull{Topic: s.topic, Group: s.group, Hold: time.Hour}.Request())
	s.client.Pull(wire.Pull{Topic: s.topic}) // A connection's pulls are served in order, so the first is now held.
	s.client.JoinConsumers(s.group, s.topic, "a || b")
	s.fillTagged("b")
	wantSame(t, "what was pulled", wire.Bodies(s.client.Pulled(reply()).Messages), []string{"[b]"})
}
