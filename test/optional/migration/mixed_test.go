package migration

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/migrate"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// updateBrokerConfig is a request that only RocketMQ serves.
const updateBrokerConfig = 25

// mixed is EscrowMQ's NameServer, a broker of its own, and a master of RocketMQ that has the topic.
type mixed struct {
	shell
	rig          *rig.Rig
	old          *rig.Server
	onOld, onNew *wire.Client
}

func startMixed(t *testing.T, settings rig.Settings) *mixed {
	c := &mixed{rig: rig.ForTest(t)}
	c.shell = shell{t, []string{start(t)(c.rig.NameServer()).NameServerAddr}}
	c.onNew = wire.Dial(t, start(t)(c.rig.Broker(rig.Settings{"brokerName": newName}, c.nameServers...)).BrokerAddr)
	c.old = c.startStock(settings)
	c.onOld = wire.Dial(t, c.old.BrokerAddr)
	c.onOld.CreateTopic(topic, 1, protocol.PermReadWrite)
	rig.Eventually(t, func() error { return c.routes(c.old) })
	return c
}

func (c *mixed) startStock(settings rig.Settings) *rig.Server {
	return start(c.t)(c.rig.RocketMQBroker(rig.RocketMQOptions{Settings: settings, Heap: "512m"}, c.nameServers...))
}

func (c *mixed) routes(broker *rig.Server) error {
	return rig.InRoute(c.t.Context(), c.nameServers[0], topic, broker.BrokerAddr)
}

// awaitHeld waits until the old broker is said to hold just these kinds, and so not to be safe.
func (c *mixed) awaitHeld(kinds ...migrate.Kind) (status migrate.Status) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		stdout, stderr, _ := c.try("escrowmq migrate status broker-a --json --quiet-for 2s")
		status = migrate.Status{}
		if err := json.Unmarshal([]byte(stdout), &status); err != nil {
			c.t.Fatalf("%v: %s", err, stderr)
		}
		var got []migrate.Kind
		for _, h := range status.Holdings {
			got = append(got, h.Kind)
		}
		return unless(slices.Equal(got, kinds) && status.Safe == (len(kinds) == 0), "the status is %+v, want %v", status, kinds)
	})
	return status
}

// The settings are those under which RocketMQ's brokers use the rest of their requests to a NameServer.
func TestMasterAndSlaveOfRocketMQRegister(t *testing.T) {
	both := brisk.With(rig.Settings{
		"compressedRegister": "true", "enableSingleTopicRegister": "true", "forceRegister": "false", "compatibleWithOldNameSrv": "false",
		"enableSlaveActingMaster": "true", "brokerNotActiveTimeoutMillis": "6000", "totalReplicas": "2", "inSyncReplicas": "2",
	})
	c := startMixed(t, both.With(rig.Settings{"brokerRole": "SYNC_MASTER"}))
	slave := c.startStock(both.With(rig.Settings{"brokerRole": "SLAVE", "brokerId": "1"}))
	rig.Eventually(t, func() error { // It succeeds only once the slave has it too.
		return protocol.Refusal(c.onOld.Call(wire.Message{Topic: topic, Body: "replicated"}.Request()))
	})
	rig.Must(t, c.routes(slave))

	c.run("escrowmq topic create refunds", 0, "refunds has 8 queues on broker-new.\n")
	c.run("escrowmq txn list", 0)
	c.run("escrowmq cluster status", 0, newName)
	c.run("escrowmq cluster drain broker-a", 1, "broker-a runs RocketMQ")
	c.run("escrowmq migrate copy broker-new", 1, `not among the brokers of RocketMQ`)
	c.run("escrowmq migrate copy "+slave.BrokerAddr, 1, "it is a slave")
	c.run("escrowmq migrate copy "+c.old.BrokerAddr, 0, "Created the topic orders on broker-new.")
	c.run("escrowmq topic set orders --expiry 1h", 1, "Updated orders on broker-new.", "broker broker-a at ")

	namesake, err := c.rig.Broker(rig.Settings{"brokerName": oldName}, c.nameServers...)
	rig.Must(t, err)
	rig.WantMention(t, rig.Refusal(t, namesake.Start()), "belongs to RocketMQ's brokers")
	rig.Must(t, c.routes(c.old))

	rig.Must(t, slave.Stop())
	rig.Must(t, unless(c.routes(slave) != nil, "the slave has stopped, and is in the routes"))
	rig.Must(t, c.old.Kill())
	rig.Within(t, 3*time.Second, func() error { return unless(c.routes(c.old) != nil, "the master is dead, and is in the routes") })
	c.run("escrowmq migrate status broker-a", 1, "broker-a has no master")
}

func TestEachKindOfHoldingKeepsABrokerOn(t *testing.T) {
	c := startMixed(t, brisk.With(rig.Settings{"transactionTimeOut": "1000", "messageDelayLevel": "1s 1s 5s"}))
	old, order := c.onOld, wire.Message{Topic: topic, Body: "order", Group: "shop"}
	readAll := func(group, topic string) { old.Do(wire.WriteOffset(group, topic, 0, old.MaxOffset(topic, 0))) }
	old.Configure(wire.GroupConfig{Group: "billing", Enabled: true, MaxRetries: 16})

	c.run("escrowmq migrate status broker-a", 1, "1 of 1 NameServers may offer it to producers")
	c.run("escrowmq migrate stop-sends broker-a", 0)
	c.run("escrowmq migrate stop-sends broker-a --undo", 0)
	c.run("escrowmq migrate status broker-a", 1, "may offer it to producers")
	c.run("escrowmq migrate stop-sends broker-a", 0)
	c.awaitHeld()

	t.Log("a message that nobody has read, and then its retry and its dead letter")
	position := old.Send(order).Position
	c.awaitHeld(migrate.Unread)
	readAll("billing", topic)
	old.Do(wire.SendBack{Topic: topic, Group: "billing", Position: position, Level: 3}.Request())
	c.awaitHeld(migrate.Delayed)
	c.awaitHeld(migrate.Retries)
	readAll("billing", protocol.RetryPrefix+"billing")
	old.Do(wire.SendBack{Topic: topic, Group: "billing", Position: position, Level: wire.NoRetry}.Request())
	c.awaitHeld(migrate.DeadLetters)
	c.run("escrowmq migrate status broker-a --quiet-for 1s --ignore %DLQ%billing", 0, "if what it has of %DLQ%billing may be lost")
	readAll("billing", protocol.DeadLetterPrefix+"billing")

	t.Log("a half")
	half := old.SendHalf(order)
	c.awaitHeld(migrate.OpenHalves)
	old.JoinProducers("shop")
	old.Notify(old.AwaitCheck(half, 1).Rollback())
	rig.Eventually(t, func() error { // Each check is of a new copy, and a decision ends only the one that it names.
		checks := old.ChecksOf(half)
		old.Notify(checks[len(checks)-1].Rollback())
		_, stderr, code := c.try("escrowmq migrate status broker-a --quiet-for 1s")
		return unless(code == 0, "%s", stderr)
	})

	t.Log("a timer, a cancellation that misses it, and one that does not")
	due := time.Now().Add(time.Hour).Truncate(time.Second)
	reminder := wire.Message{Topic: topic, Body: "reminder"}.With(message.PropertyDeliverAt, due.UnixMilli()+1)
	pending := reminder
	pending.ID = "REMINDER"
	old.Send(pending)
	old.Send(reminder.With(message.PropertyCancelsID, "ANOTHER"))
	rig.Eventually(t, func() error {
		stats := wire.Ask[protocol.RuntimeTable](old, wire.Request(protocol.RuntimeStats)).Table
		return unless(stats["timerOffsetBehind"] == "0" && stats["timerCongestNum"] == "0", "RocketMQ's own count is %s", stats["timerCongestNum"])
	})
	if got := c.awaitHeld(migrate.Timers).Holdings[0]; got.Count != 1 || !got.LastDue.Equal(due) {
		t.Errorf("it holds %+v, want one timer that is due at %v", got, due)
	}
	old.Send(reminder.With(message.PropertyCancelsID, pending.ID))
	c.awaitHeld()

	t.Log("a pop that is not acknowledged at first")
	old.Send(order)
	old.Do(wire.JSON(protocol.SetConsumeMode, protocol.ModeBody{Topic: topic, Group: "billing", Mode: protocol.ModePop}))
	pop := wire.Pop{Topic: topic, Group: "billing", Invisible: 5 * time.Second}
	old.AwaitPop(pop, 1)
	c.awaitHeld(migrate.Popped)
	c.awaitHeld(migrate.Retries)
	old.Do(old.AwaitPop(pop, 1)[0].Ack())
	c.awaitHeld()
	c.run("escrowmq migrate copy broker-a", 0)
	c.onNew.JoinConsumers("billing", topic, "*")
	query := protocol.AssignmentQuery{Topic: topic, Group: "billing", ClientID: c.onNew.ID, Strategy: "AVG", Model: "CLUSTERING"}
	if got := wire.Ask[protocol.Assignments](c.onNew, wire.JSON(protocol.Assignment, query)).Assigned; len(got) == 0 || got[0].Mode != protocol.ModePop {
		t.Errorf("the group is assigned %+v, want it to pop", got)
	}

	t.Log("a member that broadcasts, and a half that runs out of checks")
	old.Join(wire.Member{Group: "caches", Topic: topic, Tags: "*", Model: protocol.Broadcasting})
	old.Do(remoting.NewRequest(updateBrokerConfig, []byte("transactionCheckMax=1")))
	old.SendHalf(order)
	c.awaitHeld(migrate.Abandoned, migrate.Untracked)

	t.Log("why the guide warns against brokerPermission")
	old.Do(remoting.NewRequest(updateBrokerConfig, []byte("brokerPermission=4")))
	if code := old.Call(wire.SendBack{Topic: topic, Group: "billing", Position: position}.Request()).Code; code != protocol.NoPermission {
		t.Errorf("handing a message back got the result %d", code)
	}
}
