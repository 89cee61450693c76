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

const noHeldLetters = "its dead letters are only a queue"

// awaitDeadLetters waits for the scene's group to have just n dead letters, and lists them.
func (s *scene) awaitDeadLetters(n int) []protocol.DeadLetter {
	s.t.Helper()
	var letters []protocol.DeadLetter
	rig.Eventually(s.t, func() error {
		letters = s.client.DeadLetters(protocol.ListDeadLetters, protocol.DeadLetterQuery{Group: s.group})
		return atLeast("dead letters", len(letters), n)
	})
	want(s.t, "the number of dead letters", len(letters), n)
	return letters
}

// bury makes a dead letter of the scene's group for each key, which is also its body.
func (s *scene) bury(keys ...string) {
	s.t.Helper()
	for _, key := range keys {
		s.client.Do(s.sendBack(s.client.Send(s.message(key).With(message.PropertyKeys, key)).Position, wire.NoRetry))
	}
}

// wantLetters lists, replays or purges dead letters of the scene's group, and asserts their keys.
func (s *scene) wantLetters(code int32, query protocol.DeadLetterQuery, keys ...string) {
	s.t.Helper()
	query.Group = s.group
	var got []string
	for _, letter := range s.client.DeadLetters(code, query) {
		got = append(got, strings.TrimSpace(letter.Keys))
	}
	wantSame(s.t, fmt.Sprintf("what request %d selects by %+v", code, query), got, keys)
}

func TestDeadLetterHasItsHistoryAndIsReplayedAfresh(t *testing.T) {
	failsOnRocketMQ(t, noHeldLetters)
	s := onAnyCluster(t)
	s.setSchedule(2, 50)
	sent := s.send(s.producer(), s.stockMessage("order").WithTag("paid").WithKeys([]string{"customer-7", "order-1"}))
	inbox, bystander := s.subscribe(s.group, stock.Subscription{Fails: failsAlways}), s.consumer(newName("group"), "*")

	// The replayed message fails as the first did, and must get as many attempts and a history of its own.
	for life := range 2 {
		letter := s.awaitDeadLetters(1)[0]
		want(t, "id, topic and tag", [3]string{letter.MessageID, letter.Topic, letter.Tag}, [3]string{sent.MsgID, s.topic, "paid"})
		wantMention(t, "the reason", letter.Reason, "ran out of retries")
		deliveries := inbox.Messages()[3*life:]
		want(t, "deliveries and attempts", [2]int{len(deliveries), len(letter.Attempts)}, [2]int{3, 3})
		for i, attempt := range letter.Attempts {
			got := deliveries[i]
			want(t, "the id and topic", [2]string{got.MsgId, got.Topic}, [2]string{sent.MsgID, s.topic})
			want(t, "the count of retries", int(got.ReconsumeTimes), i)
			want(t, "the client", attempt.Client, s.client.Members(s.group)[0])
			wantNoSooner(t, "the failure", time.UnixMilli(attempt.Time), got.ArrivedAt, 0)
		}
		s.wantLetters(protocol.ReplayDeadLetters, protocol.DeadLetterQuery{Key: "order-1"}, "customer-7 order-1")
	}
	s.wantConsumed(bystander, "order")
	s.wantQueue("order")
}

func TestDeadLettersAreSelectedByKeyIDOrTime(t *testing.T) {
	failsOnRocketMQ(t, noHeldLetters)
	type query = protocol.DeadLetterQuery
	s := onAnyCluster(t)
	keys := []string{"a", "ab", "c", "d", "e"}
	for _, key := range keys {
		s.bury(key)
		s.letTimePass(2 * time.Millisecond)
	}
	letters := s.awaitDeadLetters(len(keys))
	want(t, "what another group replays", len(s.client.DeadLetters(protocol.ReplayDeadLetters, query{Group: newName("group")})), 0)

	s.wantLetters(protocol.ReplayDeadLetters, query{Since: letters[2].DiedAt, Until: letters[3].DiedAt}, "c", "d")
	s.wantLetters(protocol.ReplayDeadLetters, query{Key: "a"}, "a")
	s.wantLetters(protocol.ReplayDeadLetters, query{Key: "a"})
	s.wantLetters(protocol.PurgeDeadLetters, query{Key: letters[4].MessageID}, "e")
	s.wantLetters(protocol.ListDeadLetters, query{}, "ab")
	wantSame(t, "what was replayed", wire.Bodies(s.client.Read(wire.Pull{Topic: s.retryTopic()})), []string{"c", "d", "a"})
}

func TestDeadLettersOutliveReadersAndAKillUntilPurged(t *testing.T) {
	failsOnRocketMQ(t, noHeldLetters)
	s := onOwnCluster(t, nil)
	keys := numbered("order", 600) // more than a page
	s.bury(keys...)
	s.wantConsumed(s.subscribe(newName("group"), stock.Subscription{Topic: s.deadLetterTopic()}), keys...)

	s.restart((*rig.Server).Kill)
	want(t, "the count of dead letters", s.client.Group(s.group).DeadLetters, len(keys))
	s.wantLetters(protocol.PurgeDeadLetters, protocol.DeadLetterQuery{}, keys...)
	s.restart((*rig.Server).Kill)
	s.wantLetters(protocol.ReplayDeadLetters, protocol.DeadLetterQuery{})
}
