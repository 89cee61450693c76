package compat

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// wantGranted asks for the leases of some of the topic's queues, and asserts which are granted.
func (s *scene) wantGranted(to *wire.Client, asked []int32, granted ...int32) {
	s.t.Helper()
	want(s.t, fmt.Sprint("what is granted of ", asked), fmt.Sprint(to.Lock(s.group, s.topic, asked...)), fmt.Sprint(granted))
}

// awaitLease asks for the lease of the first queue until it is granted.
func (s *scene) awaitLease(to *wire.Client) {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return atLeast("leases granted", len(to.Lock(s.group, s.topic, 0)), 1) })
}

// arrivals waits for n deliveries, and returns the bodies of all that have come from each queue, in order.
func (s *scene) arrivals(inbox *stock.Inbox, n int) map[int][]string {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return atLeast("deliveries", len(inbox.Messages()), n) })
	byQueue := map[int][]string{}
	for _, d := range inbox.Messages() {
		byQueue[d.Queue.QueueId] = append(byQueue[d.Queue.QueueId], string(d.Body))
	}
	return byQueue
}

func TestOrderlyConsumerKeepsEachQueuesOrderThroughFailures(t *testing.T) {
	const queues, each = 4, 30
	s := onAnyCluster(t)
	s.topic = s.newTopic(queues)
	p, wanted := s.producer(), map[int][]string{}
	for _, body := range numbered("order", queues*each) {
		queue := s.send(p, s.stockMessage(body)).MessageQueue.QueueId
		wanted[queue] = append(wanted[queue], body, body)
	}
	got := s.arrivals(s.subscribe(s.group, stock.Subscription{Orderly: true, Fails: failsOnce}), 2*queues*each)
	for queue := range queues {
		wantSame(t, "what came from a queue", got[queue], wanted[queue])
	}
	s.wantGranted(s.client, []int32{0, 1, 2, 3})
}

// The client's release sends the message back to the store host in its record, and not to an address in a route.
func TestOrderlyConsumerGoesOnPastAMessageThatIsOutOfRetries(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("bad", "good")
	isBad := func(m *primitive.MessageExt) bool { return string(m.Body) == "bad" }
	inbox := s.subscribe(s.group, stock.Subscription{Orderly: true, Fails: isBad}, consumer.WithMaxReconsumeTimes(1))
	wantSame(t, "the deliveries", s.arrivals(inbox, 4)[0], []string{"bad", "bad", "bad", "good"})
	s.wantDeadLetterQueue("bad")
}

func TestOrderlyConsumerTakesOverFromOneThatShutsDown(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b")
	first := s.subscribe(s.group, stock.Subscription{Orderly: true}, owning(0))
	s.wantConsumed(first, "a", "b")
	second := s.subscribe(s.group, stock.Subscription{Orderly: true}, owning(0))
	s.fill("c")
	s.awaitGroupOffset(3)
	s.wantConsumed(first, "a", "b", "c")

	rig.Must(t, first.Shutdown())
	s.fill("d")
	s.wantConsumed(second, "d")
}

func TestLeaseBelongsToOneClientOfAGroup(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(3)
	holder, rival, all := s.dial(), s.client, []int32{0, 1, 2}
	s.wantGranted(holder, []int32{0, 1}, 0, 1)
	s.wantGranted(rival, all, 2)
	want(t, "the number granted to another group", len(rival.Lock(newName("group"), s.topic, all...)), 3)
	want(t, "the number granted of another topic", len(rival.Lock(s.group, s.newTopic(3), all...)), 3)

	rival.Unlock(s.group, s.topic, 0) // It is not the rival's to give up.
	holder.Close()
	s.wantGranted(rival, all, 2)
	reconnected := s.dial()
	reconnected.ID = holder.ID
	s.wantGranted(reconnected, all, 0, 1)

	reconnected.Unlock(s.group, s.topic, 1)
	s.wantGranted(rival, all, 1, 2)
}

func TestRacedLeaseHasOneWinner(t *testing.T) {
	const queues = 50
	s := onAnyCluster(t)
	s.topic = s.newTopic(queues)
	rivals := []*wire.Client{s.dial(), s.dial(), s.dial()}
	for queue := range int32(queues) {
		var replies []func() *remoting.Command
		for _, rival := range rivals {
			replies = append(replies, rival.Go(rival.LeaseRequest(protocol.LockQueues, s.group, s.topic, queue)))
		}
		winners := 0
		for _, reply := range replies {
			winners += len(s.client.Granted(reply()))
		}
		want(t, "the number of winners", winners, 1)
	}
}

// The Go client never unlocks a queue that it loses in a rebalance, and its successor asks only every 20 s unless told.
func TestMembersHearWhenALeaseEnds(t *testing.T) {
	const lease = 2 * time.Second
	failsOnRocketMQ(t, "it has no such setting, and tells nobody when a lease ends")
	s := onOwnCluster(t, rig.Settings{"lockMaxLiveTime": millis(lease)})
	holder, rival := s.dial(), s.client
	rival.JoinConsumers(s.group, s.topic, "*")
	wantNews := func(change func()) {
		t.Helper()
		before := rival.Notices(s.group)
		change()
		rig.Eventually(t, func() error { return atLeast("notices", rival.Notices(s.group), before+1) })
		s.wantGranted(rival, []int32{0}, 0)
		rival.Unlock(s.group, s.topic, 0)
	}
	rig.Eventually(t, func() error { return atLeast("notices of the join", rival.Notices(s.group), 1) })

	var renewed time.Time
	wantNews(func() {
		s.awaitLease(holder)
		s.letTimePass(lease / 2)
		renewed = time.Now()
		s.awaitLease(holder)
	})
	wantNoSooner(t, "the end of the lease", time.Now(), renewed, lease)
}

func TestMembersHearOfAnUnlock(t *testing.T) {
	failsOnRocketMQ(t, "it tells nobody, so the queue waits for its new owner's next rebalance")
	s := onAnyCluster(t)
	holder := s.dial()
	s.awaitLease(holder)
	s.client.JoinConsumers(s.group, s.topic, "*")
	rig.Eventually(t, func() error { return atLeast("notices of the join", s.client.Notices(s.group), 1) })
	s.wantGranted(s.client, []int32{0})

	holder.Unlock(s.group, s.topic, 0)
	rig.Eventually(t, func() error { return atLeast("notices", s.client.Notices(s.group), 2) })
	s.wantGranted(s.client, []int32{0}, 0)
}

func TestLeasesOutliveAKill(t *testing.T) {
	failsOnRocketMQ(t, "it keeps leases in memory alone")
	s := onOwnCluster(t, nil)
	s.topic = s.newTopic(2)
	holder := s.client
	s.wantGranted(holder, []int32{0, 1}, 0, 1)
	holder.Unlock(s.group, s.topic, 1)

	s.restart((*rig.Server).Kill)
	s.wantGranted(s.dial(), []int32{0, 1}, 1)
	s.client.ID = holder.ID
	s.wantGranted(s.client, []int32{0, 1}, 0)
}

// This is how Java's orderly consumer gives up on a message. A retry would come back out of order.
func TestSendToTheRetryTopicOfAnOrderlyGroupIsADeadLetter(t *testing.T) {
	s := onAnyCluster(t)
	s.createRetryTopic()
	s.awaitLease(s.client)
	m := wire.Message{Topic: s.retryTopic(), Body: "order"}.With(message.PropertyRetryTopic, s.topic)
	s.client.Do(wire.With(m.Request(), "j", 1, "l", 16)) // the count of retries, and its limit
	s.wantDeadLetterQueue("order")
}
