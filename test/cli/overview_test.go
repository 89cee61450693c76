package cli

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/diagnose"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestTopicsAndGroupsAreListedResetAndDeleted(t *testing.T) {
	c := startCluster(t)
	for _, b := range []broker{c.a, c.a, c.a, c.b, c.b} {
		b.Send(order("o"))
	}
	c.a.JoinConsumers(group, topic, "*")
	c.b.JoinConsumers(group, topic, "*")
	c.a.Do(wire.WriteOffset(group, topic, 0, 1))
	wantLag := func(want int64) {
		t.Helper()
		topics, groups := decoded[[]admin.TopicSummary](c, "topic", "list"), decoded[[]admin.GroupSummary](c, "group", "list")
		if len(topics) != 1 || topics[0].Messages != 5 || topics[0].Queues != 2 || topics[0].Lag != want || len(groups) != 1 || groups[0].Lag != want {
			t.Fatalf("want a lag of %d in %+v and %+v", want, topics, groups)
		}
	}
	rig.Eventually(t, func() error { return c.hasOutput("broker-b  billing", "topic", "show", topic) })
	wantLag(4)
	if rows := strings.Join(strings.Fields(c.succeeds("", "group", "lag", group)), " "); !strings.Contains(rows, "broker-a orders 0 1 3 2 ") {
		t.Errorf("the lag is shown as %s", rows)
	}
	c.succeeds(c.a.ID, "group", "members", group)
	c.run("n\n", 1, "It will never get", "group", "reset", group, topic, "--to", "end")
	c.succeeds("Reset billing on broker-a, broker-b.", "group", "reset", group, topic, "--to", "end", "-y")
	wantLag(0)
	c.succeeds("Reset", "group", "reset", group, topic, "--to", "1h", "-y")
	wantLag(5)

	binary, _ := rig.Binary()
	offered, err := exec.CommandContext(t.Context(), binary, "__complete", "group", "reset", "-n", c.nameServers, group, "").Output()
	if err != nil || !strings.Contains(string(offered), topic+"\n") {
		t.Errorf("completion offers %q, %v", offered, err)
	}

	c.fails("Stop its consumers first", "group", "delete", group, "-y")
	c.a.Close()
	c.b.Close()
	rig.Eventually(t, func() error { return c.hasOutput("billing has no members", "group", "members", group) })
	c.run("y\n", 0, "Deleted billing on broker-a, broker-b.", "group", "delete", group)
	c.fails("no broker knows", "group", "lag", group)

	c.succeeds("half", "send", topic, "x", "--half", "shop", "--key", "o-1")
	c.fails("Commit them or roll them back first", "topic", "delete", topic, "-y")
	c.succeeds("Rolled back", "txn", "rollback", "o-1", "-y")
	c.run("\n", 1, "with its timers and 5 messages", "topic", "delete", topic)
	c.succeeds("Deleted orders on broker-a, broker-b.", "topic", "delete", topic, "-y")
	c.succeeds("There are no topics", "topic", "list")
}

func (c *cluster) hasOutput(want string, args ...string) error {
	if output, _ := c.command(args...).CombinedOutput(); !strings.Contains(string(output), want) {
		return fmt.Errorf("%q is not in: %s", want, output)
	}
	return nil
}

func TestOffsetsThatACrashSkipsAreNoLag(t *testing.T) {
	c := startCluster(t)
	hasty := c.startBrokerWith(rig.Settings{"brokerName": "broker-c", "flushDiskType": "ASYNC_FLUSH"})
	hasty.Send(order("o-1"))
	hasty.Do(wire.WriteOffset(group, topic, 0, 0))
	rig.Must(t, hasty.server.Kill())
	rig.Must(t, hasty.server.Start())
	if offset := wire.Dial(t, hasty.server.BrokerAddr).Send(order("o-2")).QueueOffset; offset < 1000 {
		t.Fatalf("nothing was skipped before %d", offset)
	}
	groups, listed := decoded[[]admin.GroupSummary](c, "group", "list"), decoded[[]admin.Message](c, "message", "list", topic)
	if groups[0].Lag != 2 || len(listed) != 2 {
		t.Errorf("got %+v and %+v", groups, listed)
	}
}

func TestDoctorFindsEachKindOfTrouble(t *testing.T) {
	c := startCluster(t)
	c.succeeds("Nothing is wrong with 2 broker groups, 1 topic and 0 consumer groups.", "doctor")
	eager := c.startBrokerWith(rig.Settings{
		"brokerName": "broker-c", "transactionTimeOut": "10", "transactionCheckInterval": "10", "transactionCheckMax": "2",
		"mappedFileSizeCommitLog": "4096", "fileReservedTime": "1ms", "retentionSchedule": "@every 1s",
	})
	eager.open("deaf", "o-1")
	eager.CreateTopic("kept", 1, protocol.PermReadWrite)
	eager.Do(wire.WriteOffset("absent", "kept", 0, 0))
	eager.Send(wire.Message{Topic: "kept", Body: strings.Repeat("x", 5000)})
	eager.Send(wire.Message{Topic: "kept"})
	c.b.open("gone", "o-2")
	c.b.Close()
	c.a.bury(keyed("o-3"))
	c.a.JoinConsumers(group, topic, "a")
	wire.Dial(t, c.a.server.BrokerAddr).JoinConsumers(group, topic, "b")
	wire.Dial(t, c.a.server.BrokerAddr).JoinConsumers("typo", topic, "||")
	c.startBrokerWith(rig.Settings{"brokerName": "broker-d", "diskReserveBytes": "1000000000000000"})
	slave := c.startBrokerWith(rig.Settings{"brokerName": "broker-e"})
	rig.Must(t, slave.server.Kill())
	c.nameServers += ";" + slave.server.BrokerAddr

	rig.Eventually(t, func() error {
		var findings []diagnose.Finding
		rig.Must(t, json.Unmarshal([]byte(c.fails("there are problems", "doctor", "--json", "--patience", "100ms")), &findings))
		for _, want := range []string{
			"parked deaf", "checks-unanswered deaf", "no-producer gone", "frozen billing", "dead-letters billing", "filters-differ billing",
			"bad-filter typo", "holds-disk absent", "no-consumer absent", "disk-short ", "unreachable ", "no-master ", "nameserver-down ",
		} {
			if !slices.ContainsFunc(findings, func(f diagnose.Finding) bool { return f.Kind+" "+f.Group == want }) {
				return fmt.Errorf("%s is not among %+v", want, findings)
			}
		}
		return nil
	})
	c.fails("escrowmq txn list --parked --group deaf", "doctor")
}

func TestReplayKeepsToItsRate(t *testing.T) {
	c := startCluster(t)
	c.a.bury(slices.Repeat([]wire.Message{keyed("k")}, 30)...)
	c.fails("--rate must be above 0", "dlq", "replay", group, "--rate", "0")
	c.succeeds("Replayed 30 dead letters.", "dlq", "replay", group, "--rate", "50")
	retries := c.a.Contents(protocol.RetryPrefix + group)
	if took := time.Duration(retries[29].StoredAt-retries[0].StoredAt) * time.Millisecond; took < 400*time.Millisecond {
		t.Errorf("they came within %v", took)
	}
}
