package compat

// Where a new group starts.

import (
	"slices"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// startAt returns a consumer that starts where its options say, and by default from the last.
func (s *scene) startAt(options ...consumer.Option) *stock.Inbox {
	s.t.Helper()
	inbox, err := s.nameServers.StartInbox(s.group, s.topic, "*", options...)
	return running(s.t, inbox, err)
}

// fromNow makes a consumer start after all that has been sent so far. The client counts in whole seconds.
func (s *scene) fromNow() []consumer.Option {
	s.t.Helper()
	return []consumer.Option{
		consumer.WithConsumeFromWhere(consumer.ConsumeFromTimestamp),
		consumer.WithConsumeTimestamp(s.nextWhole(time.Second).UTC().Format("20060102150405")),
	}
}

// wantOnlyNews sends messages until the consumer gets one, and asserts that it got nothing from before.
func (s *scene) wantOnlyNews(inbox *stock.Inbox) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		s.fill("news")
		return atLeast("news consumed", consumed([]string{"news"}, inbox), 1)
	})
	wantSame(s.t, "what was consumed", slices.Compact(inbox.Bodies()), []string{"news"})
}

func TestConsumerStartsFromATime(t *testing.T) {
	t.Parallel()
	for name, broadcasts := range map[string]bool{"clustering": false, "broadcasting": true} {
		t.Run(name, func(t *testing.T) {
			if !broadcasts {
				failsOnRocketMQ(t, "it starts every new group at the beginning of a young queue")
			}
			s := onAnyCluster(t)
			s.fill("before")
			options := s.fromNow()
			if broadcasts {
				options = append(options, s.broadcasting())
			}
			s.fill("after")
			s.wantConsumed(s.startAt(options...), "after")
		})
	}
}

// Told that there is no offset, it would start its retries at their end.
func TestConsumerThatStartsFromATimeGetsWaitingRetries(t *testing.T) {
	s := onQuickCluster(t)
	s.createRetryTopic()
	s.client.Do(s.sendBack(s.client.Send(s.message("order")).Position, 1))
	s.client.Do(wire.WriteOffset(s.group, s.topic, 0, 1))
	s.client.AwaitLength(s.retryTopic(), 1)
	s.wantConsumed(s.startAt(s.fromNow()...), "order")
}

func TestBroadcastingConsumerStartsFromTheLast(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("before")
	s.wantOnlyNews(s.startAt(s.broadcasting()))
}

func TestConsumerStartsFromTheLastOfAnOldQueue(t *testing.T) {
	s := onQuickRetention(t, nil)
	s.fillBacklog()
	s.client.AwaitDeleted(s.topic, backlog)
	s.client.Do(wire.WriteOffset(newName("holder"), s.topic, 0, backlog))
	s.fill("before")
	s.wantOnlyNews(s.startAt())
}
