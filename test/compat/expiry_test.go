package compat

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	noExpiry  = "its messages do not expire"
	toolGroup = "TOOLS_CONSUMER"
)

func TestExpiredMessageIsADeadLetterUntilReplayed(t *testing.T) {
	failsOnRocketMQ(t, noExpiry)
	s := onAnyCluster(t)
	p := s.producer()
	s.send(p, s.stockMessageWith("stale", message.PropertyExpiry, 1))
	s.send(p, s.stockMessageWith("fresh", message.PropertyExpiry, millis(time.Hour)))
	s.letTimePass(5 * time.Millisecond)

	inbox := s.consumer(s.group, "*")
	s.wantConsumed(inbox, "fresh")
	wantMention(t, "the reason", s.awaitDeadLetters(1)[0].Reason, "expired")
	wantSame(t, "what a tool reads", wire.Bodies(s.client.Read(wire.Pull{Topic: s.topic, Group: toolGroup, Filter: "*"})), []string{"stale", "fresh"})

	s.client.Read(wire.Pull{Topic: s.topic, Group: s.group, Filter: "*"}) // Pulled again, it does not die again.
	s.awaitDeadLetters(1)
	s.client.DeadLetters(protocol.ReplayDeadLetters, protocol.DeadLetterQuery{Group: s.group})
	s.wantConsumed(inbox, "fresh", "stale")
}

func TestTopicsExpiryIsTheDefaultAndCountsFromTheDueTime(t *testing.T) {
	failsOnRocketMQ(t, noExpiry)
	s := onAnyCluster(t)
	s.client.Do(wire.JSON(protocol.SetTopicExpiry, protocol.TopicExpiry{Topic: s.topic, Millis: 1}))
	s.fill("stale")
	s.client.Send(s.message("with its own").With(message.PropertyExpiry, millis(time.Hour)))
	s.client.Send(s.message("delayed").After(5*time.Second).With(message.PropertyExpiry, 4900))
	s.client.Do(wire.JSON(protocol.SetTopicExpiry, protocol.TopicExpiry{Topic: s.topic}))
	s.fill("for ever")
	s.letTimePass(5 * time.Millisecond)

	s.wantConsumed(s.consumer(s.group, "*"), "with its own", "delayed", "for ever")
	s.awaitDeadLetters(1)
}

func TestBadExpiryIsRefused(t *testing.T) {
	failsOnRocketMQ(t, noExpiry)
	s := onAnyCluster(t)
	for _, bad := range []string{"soon", "-1", millis(2 * year)} {
		want(t, "the code for "+bad, s.client.Call(s.message("order").With(message.PropertyExpiry, bad).Request()).Code, protocol.IllegalMessage)
	}
	negative := wire.JSON(protocol.SetTopicExpiry, protocol.TopicExpiry{Topic: s.topic, Millis: -1})
	want(t, "the code for a topic's negative expiry", s.client.Call(negative).Code, protocol.BadParameter)
}
