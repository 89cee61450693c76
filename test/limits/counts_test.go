package limits

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

var (
	order = wire.Message{Topic: topic, Body: "order"}
	half  = wire.Message{Topic: topic, Group: group, Body: "half", Half: true}
)

func TestConnectionsPastTheLimitAreToldSo(t *testing.T) {
	t.Parallel()
	// With a secret, a connection is not handed over before its first byte.
	server, client := startServer(t, rig.Settings{"maxConnections": "3", "clusterSecret": strings.Repeat("secret", 8)})
	silent := dial(t, server.BrokerAddr)
	dial(t, server.BrokerAddr)
	awaitMetric(t, server, "escrowmq_port_connections", 3)

	reply, err := ask(dial(t, server.BrokerAddr), order.Request())
	rig.Must(t, err)
	wantRefusal(t, reply, protocol.Unavailable, "maxConnections")
	awaitMetric(t, server, "escrowmq_port_refused_total", 1)

	fromStockGo := wire.SendBack{Topic: topic, Group: group}.Request()
	fromStockGo.Version = 317
	if reply, err := ask(dial(t, server.BrokerAddr), fromStockGo); err == nil {
		t.Fatalf("a client that takes any answer for success got %v", protocol.Refusal(reply))
	}

	client.Send(order)
	rig.Must(t, silent.Close())
	awaitMetric(t, server, "escrowmq_port_connections", 2)
	wire.Dial(t, server.BrokerAddr).Send(order)
}

func TestANameServerClosesConnectionsPastTheLimit(t *testing.T) {
	t.Parallel()
	server, _ := startServer(t, rig.Settings{"maxConnections": "3"})
	for range 3 {
		dial(t, server.NameServerAddr)
	}
	if reply, err := ask(dial(t, server.NameServerAddr), wire.Request(protocol.GetRoute, "topic", topic)); err == nil {
		t.Fatalf("got an answer with code %d, which clients would take as final", reply.Code)
	}
	rig.WantMention(t, server.Log(), "maxConnections")
}

func TestHeldPullsAreSharedAndGivenBack(t *testing.T) {
	t.Parallel()
	server, client := startServer(t, rig.Settings{"maxHeldPulls": "20"})
	pull := wire.Pull{Topic: topic, Hold: 20 * time.Second}
	hold := func(c *wire.Client, n int) (pulls []func() *remoting.Command) {
		for range n {
			pulls = append(pulls, c.Go(pull.Request()))
		}
		wantRefusal(t, c.Call(pull.Request()), protocol.Unavailable, "maxHeldPulls")
		return pulls
	}
	greedy := wire.Dial(t, server.BrokerAddr)
	hold(greedy, 10)
	pulls := hold(client, 5)
	awaitMetric(t, server, "escrowmq_held_pulls", 15)
	greedy.Close()
	awaitMetric(t, server, "escrowmq_held_pulls", 5)

	client.Send(order)
	for _, await := range pulls {
		rig.Must(t, protocol.Refusal(await()))
	}
	client.Pop(wire.Pop{Topic: topic, Group: group})
	client.Pull(wire.Pull{Topic: topic, Queue: 1, Hold: time.Millisecond})
	client.Pull(wire.Pull{Topic: topic, Filter: "||"})
	awaitMetric(t, server, "escrowmq_held_pulls", 0)
	wantRefusal(t, client.Call(wire.With(pull.Request(), "padding", strings.Repeat("x", 10<<10))), protocol.Unavailable, "maxHeldPulls")
}

func TestOnlyAnAdministratorCreatesTopicsPastTheLimit(t *testing.T) {
	t.Parallel()
	_, client := startServer(t, rig.Settings{"maxTopics": "2"})
	client.Send(wire.Message{Topic: "second", Body: "x"})
	third := wire.Message{Topic: "third", Body: "x"}
	wantRefusal(t, client.Call(third.Request()), protocol.NoTopic, "maxTopics")
	client.CreateTopic(third.Topic, 1, protocol.PermReadWrite)
	client.Send(third)
}

func TestOnlyAnAdministratorCreatesGroupsPastTheLimit(t *testing.T) {
	t.Parallel()
	_, client := startServer(t, rig.Settings{"maxGroups": "1"})
	client.Send(order)
	client.JoinConsumers(group, topic, "*")
	for _, request := range []*remoting.Command{
		heartbeat("consumerDataSet", 1), wire.WriteOffset("group-0", topic, 0, 1), wire.Pop{Topic: topic, Group: "group-0"}.Request(),
	} {
		wantRefusal(t, client.Call(request), protocol.NoGroup, "maxGroups")
	}
	client.Do(wire.WriteOffset(group, topic, 0, 1))
	client.Configure(wire.GroupConfig{Group: "group-0", Enabled: true})
	client.Do(heartbeat("consumerDataSet", 1))
}

func TestHalvesPastTheLimitWaitForADecision(t *testing.T) {
	t.Parallel()
	server, client := startServer(t, rig.Settings{"maxOpenHalves": "2"})
	client.SendHalf(half)
	open := client.SendHalf(half)
	wantRefusal(t, client.Call(half.Request()), protocol.Unavailable, "maxOpenHalves")
	awaitMetric(t, server, "escrowmq_limit_refusals_total", 1)

	rig.Must(t, server.Restart())
	client = wire.Dial(t, server.BrokerAddr)
	wantRefusal(t, client.Call(half.Request()), protocol.Unavailable, "maxOpenHalves")
	client.Send(order)
	client.Do(open.Commit())
	client.SendHalf(half)
}

func TestTimersPastTheLimitWaitForOneToGo(t *testing.T) {
	t.Parallel()
	_, client := startServer(t, rig.Settings{"maxPendingTimers": "1"})
	timer := order.After(time.Hour)
	pending := client.Send(timer)
	wantRefusal(t, client.Call(timer.Request()), protocol.Unavailable, "maxPendingTimers")
	client.Send(order)
	client.Do(wire.Recall(topic, pending.RecallHandle))
	client.Send(timer)
}

func heartbeat(list string, groups int) *remoting.Command {
	members := make([]map[string]string, groups)
	for i := range members {
		members[i] = map[string]string{"groupName": fmt.Sprint("group-", i)}
	}
	return wire.JSON(protocol.Heartbeat, map[string]any{"clientID": "client", list: members})
}

func TestAConnectionIsInOnlySoManyGroups(t *testing.T) {
	t.Parallel()
	_, client := startServer(t, nil)
	wantRefusal(t, client.Call(heartbeat("consumerDataSet", session.MaxGroups+1)), protocol.BadParameter, "consumer groups")
	wantRefusal(t, client.Call(heartbeat("producerDataSet", session.MaxGroups+1)), protocol.BadParameter, "producer groups")
	wantRefusal(t, client.Call(heartbeat("producerDataSet", 100_000)), protocol.BadParameter, "the heartbeat has")
	client.Do(heartbeat("producerDataSet", session.MaxGroups))
	wantRefusal(t, client.Call(order.Request()), protocol.BadParameter, "producer groups")
	client.Send(wire.Message{Topic: topic, Group: "group-0", Body: "x"})
}

func TestAConnectionHasOnlySoManyLeases(t *testing.T) {
	t.Parallel()
	const queues, groups = 1000, 20
	server, client := startServer(t, nil)
	client.CreateTopic(topic, queues, protocol.PermReadWrite)
	ids := make([]int32, queues)
	for i := range ids {
		ids[i] = int32(i)
	}
	for i := range groups + 1 { // The last renews the first.
		if granted := client.Lock(fmt.Sprint("group-", i%groups), topic, ids...); len(granted) != queues {
			t.Fatalf("%d leases were granted", len(granted))
		}
	}
	oneMore := client.LeaseRequest(protocol.LockQueues, group, topic, 0)
	wantRefusal(t, client.Call(oneMore), protocol.Unavailable, "leases per connection")
	if granted := wire.Dial(t, server.BrokerAddr).Lock(group, topic, 1); len(granted) != 1 {
		t.Fatal("another client got no lease")
	}
	for _, id := range ids {
		client.Notify(client.LeaseRequest(protocol.UnlockQueues, "group-0", topic, id))
	}
	rig.Eventually(t, func() error { return protocol.Refusal(client.Call(oneMore)) })
}

func TestRequestsThatAreTooLargeAreRefused(t *testing.T) {
	t.Parallel()
	_, client := startServer(t, nil)
	// An entry of a batch with no body and no properties is its size, and then zeros.
	entry := append([]byte{0, 0, 0, 22}, make([]byte, 18)...)
	batch := wire.With(wire.Message{Topic: topic, Body: strings.Repeat(string(entry), 30_001)}.Request(), "m", true)
	batch.Code = protocol.SendBatch
	wantRefusal(t, client.Call(batch), protocol.IllegalMessage, "30000 messages")

	longFilter := wire.Pull{Topic: topic, Filter: strings.Repeat("t", 128<<10+1)}
	wantRefusal(t, client.Call(longFilter.Request()), protocol.BadSubscription, "131072")
	longGroup := wire.Message{Topic: topic, Group: strings.Repeat("g", protocol.MaxProducerGroupBytes+1), Body: "x"}
	wantRefusal(t, client.Call(longGroup.Request()), protocol.BadParameter, "255")
	wantRefusal(t, client.Call(wire.WriteOffset(strings.Repeat("g", message.MaxTopicBytes), topic, 0, 1)), protocol.BadParameter, "120")
}
