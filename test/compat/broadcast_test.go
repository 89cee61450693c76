package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// broadcasting makes one consumer broadcast. The client keeps its offsets under the user's home, in a folder
// that can only be chosen before the process starts, so they are removed when the test ends.
func (s *scene) broadcasting() consumer.Option {
	folder := filepath.Join(os.Getenv("HOME"), ".rocketmq_client_go", s.group)
	s.t.Cleanup(func() { rig.Must(s.t, os.RemoveAll(folder)) })
	return consumer.WithConsumerModel(consumer.BroadCasting)
}

func TestEachBroadcastingMemberGetsEveryMessage(t *testing.T) {
	t.Parallel()
	for name, orderly := range map[string]bool{"concurrently": false, "in order": true} {
		t.Run(name, func(t *testing.T) {
			if orderly {
				failsOnRocketMQ(t, "it leases each queue to one member, and the Go client asks for leases even here")
			}
			s := onAnyCluster(t)
			s.topic = s.newTopic(4)
			to, orders := stock.Subscription{Orderly: orderly}, numbered("order", 40)
			first, second := s.subscribe(s.group, to, s.broadcasting()), s.subscribe(s.group, to, s.broadcasting())
			s.sendEach(s.producer(), orders...)
			s.wantConsumed(first, orders...)
			s.wantConsumed(second, orders...)
		})
	}
}

func TestBroadcastingMembersHaveTheirOwnFilters(t *testing.T) {
	failsOnRocketMQ(t, oneSubscription)
	s := onAnyCluster(t)
	paid := s.subscribe(s.group, stock.Subscription{Filter: "paid"}, s.broadcasting())
	sent := s.subscribe(s.group, stock.Subscription{Filter: "sent"}, s.broadcasting())
	s.fillTagged("paid", "sent", "other", "paid", "sent")
	s.wantConsumed(paid, "[paid]", "[paid]")
	s.wantConsumed(sent, "[sent]", "[sent]")
}

func TestResetReachesEveryBroadcastingMember(t *testing.T) {
	failsOnRocketMQ(t, "only the member that pulls next hears of it")
	s := onAnyCluster(t)
	s.topic = s.newTopic(2)
	p := s.producer()
	s.sendEach(p, "a", "b")
	reset := wire.Reset{Group: s.group, Topic: s.topic, Time: s.nextMillisecond()}
	s.sendEach(p, "c", "d")
	members := []*stock.Inbox{
		s.subscribe(s.group, stock.Subscription{}, s.broadcasting()), s.subscribe(s.group, stock.Subscription{}, s.broadcasting()),
	}
	for _, member := range members {
		s.wantConsumed(member, "a", "b", "c", "d")
	}

	s.client.Reset(reset)
	for _, member := range members {
		s.wantConsumed(member, "a", "b", "c", "c", "d", "d")
		rig.Must(t, member.Shutdown())
	}
	rig.Eventually(t, func() error {
		return same("the code when nobody is online", s.client.Call(reset.Request()).Code, protocol.ConsumerOffline)
	})
}
