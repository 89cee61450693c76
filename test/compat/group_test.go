package compat

import (
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestMembersHearOfEachJoinAndLeave(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		leave       func(member *wire.Client, group string)
		notRocketMQ string
	}{
		"by closing": {leave: func(member *wire.Client, _ string) { member.Close() }},
		"by unregistering": {leave: func(member *wire.Client, group string) {
			member.Do(remoting.NewRequest(protocol.Unregister, nil,
				remoting.Text("clientID", member.ID), remoting.Text("consumerGroup", group)))
		}},
		"by a heartbeat without the group": {
			leave:       func(member *wire.Client, group string) { member.JoinProducers(group) },
			notRocketMQ: "it keeps such a member for two minutes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if test.notRocketMQ != "" {
				failsOnRocketMQ(t, test.notRocketMQ)
			}
			s := onAnyCluster(t)
			stayer, visitor := s.client, s.dial()
			// wantNews makes a change, which must bring a notice and this list of members.
			wantNews := func(change func(), members ...string) {
				t.Helper()
				before := stayer.Notices(s.group)
				change()
				rig.Eventually(t, func() error { return atLeast("notices", stayer.Notices(s.group), before+1) })
				wantSame(t, "the list of members", stayer.Members(s.group), slices.Sorted(slices.Values(members)))
			}
			wantNews(func() { stayer.JoinConsumers(s.group, s.topic, "*") }, stayer.ID)
			wantNews(func() { visitor.JoinConsumers(s.group, s.topic, "*") }, stayer.ID, visitor.ID)
			wantNews(func() { test.leave(visitor, s.group) }, stayer.ID)
		})
	}
}

// A client that reconnects has two connections for a while. Listed twice, it would leave queues unread.
func TestClientWithTwoConnectionsIsListedOnce(t *testing.T) {
	failsOnRocketMQ(t, "it lists an id for each connection")
	s := onAnyCluster(t)
	again := s.dial()
	again.ID = s.client.ID
	s.client.JoinConsumers(s.group, s.topic, "*")
	again.JoinConsumers(s.group, s.topic, "*")
	wantSame(t, "the list of members", again.Members(s.group), []string{again.ID})
}

func TestConsumersShareQueuesAndRebalance(t *testing.T) {
	const queues = 4
	s := onAnyCluster(t)
	s.topic = s.newTopic(queues)
	p, round := s.producer(), 0
	// wantEvenShares sends rounds of one message to each queue, until a round is split evenly.
	// No round may lose a message, even while queues change hands.
	wantEvenShares := func(members ...*stock.Inbox) {
		t.Helper()
		rig.Eventually(t, func() error {
			round++
			bodies := numbered(fmt.Sprint("round-", round), queues)
			s.sendEach(p, bodies...)
			rig.Eventually(t, func() error { return atLeast("messages of the round consumed", consumed(bodies, members...), queues) })
			for _, member := range members {
				if got := consumed(bodies, member); got != queues/len(members) {
					return fmt.Errorf("one of %d members read %d of %d queues", len(members), got, queues)
				}
			}
			return nil
		})
	}

	first := s.consumer(s.group, "*")
	wantEvenShares(first)
	second := s.consumer(s.group, "*")
	wantEvenShares(first, second)
	rig.Must(t, first.Shutdown())
	wantEvenShares(second)
}

// consumed counts the bodies that any of the inboxes has.
func consumed(bodies []string, inboxes ...*stock.Inbox) int {
	var all []string
	for _, inbox := range inboxes {
		all = append(all, inbox.Bodies()...)
	}
	return len(slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return !slices.Contains(all, body) }))
}

func TestEachGroupGetsEveryMessage(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(4)
	billing, shipping := s.consumer(newName("group"), "*"), s.consumer(newName("group"), "*")
	orders := numbered("order", 200)
	s.sendEach(s.producer(), orders...)
	s.wantConsumed(billing, orders...)
	s.wantConsumed(shipping, orders...)
}
