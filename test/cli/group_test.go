package cli

import (
	"regexp"
	"testing"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// expectSettings checks the last two columns of what "group show" says of each broker.
func (c *cluster) expectSettings(maxRetries, delays string, brokers ...string) {
	c.t.Helper()
	shown := c.succeeds("", "group", "show", group)
	for _, name := range brokers {
		if !regexp.MustCompile(`(?m)^` + name + ` .* ` + maxRetries + ` +` + delays + `$`).MatchString(shown) {
			c.t.Fatalf("want %s and %s on %s:\n%s", maxRetries, delays, name, shown)
		}
	}
}

func TestGroupSetChangesOnlyWhatIsNamed(t *testing.T) {
	c := startCluster(t)
	c.succeeds("Updated billing on broker-a, broker-b.", "group", "set", group, "--retry-delays", "500ms,5m,1d")
	c.succeeds("", "group", "set", group, "--max-retries", "0")
	c.expectSettings("0", "500ms,5m,24h", "broker-a", "broker-b")

	c.startBroker("broker-c")
	c.succeeds("", "group", "set", group, "--retry-delays", "default")
	c.expectSettings("0", "default", "broker-a", "broker-b", "broker-c")
	c.succeeds("", "group", "set", group, "--max-retries", "default")
	c.expectSettings("default", "default", "broker-a")
}

func TestGroupShowListsMembersAndFlags(t *testing.T) {
	c := startCluster(t)
	other := wire.Dial(t, c.b.server.BrokerAddr)
	c.b.JoinConsumers(group, topic, "A")
	other.JoinConsumers(group, topic, "A || B")
	for _, want := range []string{c.b.ID, other.ID, "A || B", string(admin.FlagFiltersDiffer)} {
		c.succeeds(want, "group", "show", group)
	}
	got := decoded[[]admin.GroupOnBroker](c, "group", "show", group)
	if len(got) != 1 || got[0].Broker != "broker-b" || got[0].Group != group || len(got[0].Members) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestGroupIsReleasedWhereItIsKnown(t *testing.T) {
	c := startCluster(t)
	c.b.Do(wire.WriteOffset(group, topic, 0, 0))
	c.succeeds("Released billing on broker-b.", "group", "release", group, "--topic", topic)
	c.succeeds("Released billing on broker-b.", "group", "release", group)
}

func TestPausedGroupGetsNothingUntilItIsResumed(t *testing.T) {
	c := startCluster(t)
	c.fails("Check the name", "group", "pause", group)
	c.a.JoinConsumers(group, topic, "*")
	c.a.Send(wire.Message{Topic: topic, Body: "order"})
	for _, step := range []struct {
		verb, printed string
		code          int32
	}{{"pause", "Paused billing on broker-a, broker-b.", protocol.NoPermission}, {"resume", "Resumed billing", protocol.Success}} {
		c.succeeds(step.printed, "group", step.verb, group)
		if code := c.a.Call(wire.Pull{Topic: topic, Group: group}.Request()).Code; code != step.code {
			t.Fatalf("after %s a pull got code %d", step.verb, code)
		}
	}
	if statuses := decoded[[]admin.GroupOnBroker](c, "group", "show", group); statuses[0].Lag != 1 {
		t.Fatalf("the statuses are %+v", statuses)
	}
}
