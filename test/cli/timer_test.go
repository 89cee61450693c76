package cli

import (
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
)

const anHour = "3600000"

func (b broker) setTimer(key, delayMillis string) {
	m := keyed(key)
	m.Topic, m.Body, m.Properties = topic, "body", m.Properties.With(message.PropertyDelayMillis, delayMillis)
	b.Send(m)
}

func TestTimerIsCancelledOrTooLate(t *testing.T) {
	c := startCluster(t)
	c.a.setTimer("order-1", anHour)
	c.b.setTimer("order-1", anHour)
	c.b.setTimer("order-2", "1")
	c.b.AwaitLength(topic, 1)

	c.run("n\n", 1, "Cancel 2 delayed messages of orders for good?", "timer", "cancel", topic, "order-1")
	c.succeeds("Cancelled 2 timers.", "timer", "cancel", "-y", topic, "order-1")
	c.fails("too late", "timer", "cancel", "-y", topic, "order-1")
	c.fails(`"tooLate": true`, "timer", "cancel", "-y", topic, "order-2", "--json")
}

func TestUnreachableBrokerIsNeverTooLate(t *testing.T) {
	c := startCluster(t)
	c.a.setTimer("on-a", anHour)
	c.b.setTimer("on-b", anHour)
	rig.Must(t, c.a.server.Kill())

	blame := "broker broker-a at " + c.a.server.BrokerAddr
	if printed := c.fails(blame, "timer", "cancel", "-y", topic, "on-a", "--json"); !strings.Contains(printed, `"tooLate": false`) {
		t.Errorf("printed %s", printed)
	}
	if printed := c.fails(blame, "timer", "cancel", "-y", topic, "on-b"); printed != "Cancelled 1 timer.\n" {
		t.Errorf("printed %s", printed)
	}
}

func TestGroupThatLeftTheRoutesIsMissed(t *testing.T) {
	c := startCluster(t)
	c.a.setTimer("on-a", anHour)
	c.b.bury(keyed("order-1"))
	rig.Must(t, c.a.server.Stop())

	const blame = "broker broker-a: it has no master"
	if printed := c.fails(blame, "timer", "cancel", "-y", topic, "on-a", "--json"); !strings.Contains(printed, `"tooLate": false`) {
		t.Errorf("printed %s", printed)
	}
	c.fails(blame, "dlq", "list", group)
	c.fails(blame, "group", "show", group)
}
