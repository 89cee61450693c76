package cli

import (
	"errors"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestTopicCreateSpreadsATopicButNeverChangesIt(t *testing.T) {
	c := startCluster(t)
	c.succeeds("8 queues on broker-a, broker-b.", "topic", "create", "wide")
	c.fails("wide has 8 on broker-a", "topic", "create", "wide", "--queues", "2")
	c.startBroker("broker-c")
	c.succeeds("8 queues on broker-a, broker-b, broker-c.", "topic", "create", "wide")

	route, err := rig.Route(t.Context(), c.nameServers, "wide")
	if err != nil || len(route.Queues) != 3 || route.Queues[2].WriteQueues != 8 {
		t.Errorf("the route is %+v, %v", route, err)
	}
}

func TestTopicExpiryMakesDeadLetters(t *testing.T) {
	c := startCluster(t)
	c.succeeds("Updated orders on broker-a, broker-b.", "topic", "set", topic, "--expiry", "1ms")
	c.b.JoinConsumers(group, topic, "*")
	c.b.Send(wire.Message{Topic: topic, Body: "stale"})
	rig.Eventually(t, func() error {
		if len(c.b.Pull(wire.Pull{Topic: topic, Group: group}).Messages) > 0 {
			return errors.New("the message is still served")
		}
		return nil
	})
	c.succeeds("expired", "dlq", "list", group)
}
