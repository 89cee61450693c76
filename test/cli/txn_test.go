package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (b broker) open(producerGroup, keys string) wire.Half {
	m := keyed(keys)
	m.Topic, m.Body, m.Group = topic, keys, producerGroup
	return b.SendHalf(m)
}

func (c *cluster) wantOpen(count int, flags ...string) []admin.HalfOnBroker {
	c.t.Helper()
	halves := decoded[[]admin.HalfOnBroker](c, append([]string{"txn", "list"}, flags...)...)
	if len(halves) != count {
		c.t.Fatalf("%q lists %+v, want %d", flags, halves, count)
	}
	return halves
}

func TestTransactionsAreFoundAndDecidedByKey(t *testing.T) {
	c := startCluster(t)
	c.succeeds("No open transaction matches.", "txn", "list")
	c.a.open("shop", "order-1 customer-7")
	doomed := c.b.open("shop", "order-10")
	c.b.open("bank", "order-1")
	c.wantOpen(3)
	c.wantOpen(2, "--key", "order-1")
	c.wantOpen(0, "--parked")
	c.succeeds("Asking about 1 half message,", "txn", "recheck", "--group", "bank")

	c.run("n\n", 1, "nothing was decided", "txn", "commit", "order-1")
	c.fails("the key is empty", "txn", "commit", "", "--yes")
	c.run("y\n", 0, "Committed 1 half message.", "txn", "commit", "order-1", "--group", "shop")
	c.succeeds("Rolled back 1 half message.", "txn", "rollback", c.wantOpen(1, "--key", "order-10")[0].OffsetID, "--yes")
	c.fails("no open transaction has the key", "txn", "commit", "order-10", "--yes")

	if reply := c.b.Call(doomed.Commit()); reply.Code != protocol.IllegalOperation {
		t.Errorf("the sender's late commit got code %d", reply.Code)
	}
	if a, b := c.a.MaxOffset(topic, 0), c.b.MaxOffset(topic, 0); a != 1 || b != 0 {
		t.Errorf("the queues have %d and %d messages", a, b)
	}
	c.wantOpen(1, "--group", "bank")
}

func TestParkedTransactionIsListedAndCommitted(t *testing.T) {
	c := startCluster(t)
	eager := c.startBrokerWith(rig.Settings{"brokerName": "broker-c", "transactionTimeOut": "10", "transactionCheckInterval": "10", "transactionCheckMax": "2"})
	eager.open("shop", "order-\x1b[2J")
	rig.Eventually(t, func() error {
		if !strings.Contains(c.succeeds("", "txn", "list", "--parked"), `order-\x1b[2J`) {
			return errors.New("it is not listed as parked")
		}
		return nil
	})
	c.succeeds("Committed 1", "txn", "commit", "order-\x1b[2J", "-y")
	eager.AwaitLength(topic, 1)
}

func TestNothingIsDecidedWhileABrokerGroupCannotBeAsked(t *testing.T) {
	c := startCluster(t)
	c.a.open("shop", "order-1")
	c.b.open("shop", "order-1")
	rig.Must(t, c.b.server.Stop())
	c.fails("broker broker-b: it has no master", "txn", "commit", "order-1", "--yes")
	c.fails("order-1", "txn", "list")
}
