package cli

import (
	"errors"
	"fmt"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
)

func (c *cluster) awaitWritable(name string, want bool) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		route, err := rig.Route(c.t.Context(), c.nameServers, topic)
		for _, share := range route.Queues {
			if share.BrokerName == name && (share.Perm&protocol.PermWrite != 0) == want {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("the route is %+v", route))
	})
}

func TestDrainWaitsForWhatIsLeftAndRetiresTheGroup(t *testing.T) {
	c := startCluster(t)
	c.startBroker("broker-c")
	c.a.setTimer("order-1", anHour)

	c.succeeds("Would create the topic orders on broker-c.", "cluster", "drain", "broker-a", "--dry-run")
	c.succeeds("holds 1 timer", "cluster", "drain", "broker-a", "--dry-run")
	c.awaitWritable("broker-a", true)

	c.fails("Left: 1 timer.", "cluster", "drain", "broker-a", "--quiet-for", "0", "--timeout", "2s")
	c.awaitWritable("broker-a", false)
	c.awaitWritable("broker-c", true)
	c.succeeds("offered to producers again", "cluster", "drain", "broker-a", "--undo")
	c.awaitWritable("broker-a", true)

	c.succeeds("Cancelled 1 timer", "timer", "cancel", "-y", topic, "order-1")
	c.succeeds("broker-a is drained", "cluster", "drain", "broker-a", "--quiet-for", "500ms")
	rig.Must(t, c.a.server.Stop())
	c.succeeds("retired", "cluster", "status")
	c.fails("too late", "timer", "cancel", "-y", topic, "order-1")
}

func TestTheLastGroupIsNotDrained(t *testing.T) {
	c := startCluster(t)
	c.fails("Waiting for 35s without a send", "cluster", "drain", "broker-a", "--timeout", "2s")
	c.fails("another brokerName", "cluster", "drain", "broker-b")
	c.awaitWritable("broker-b", true)
}
