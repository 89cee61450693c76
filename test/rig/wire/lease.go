package wire

import (
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Queue is a queue as JSON bodies name it.
type Queue struct {
	Topic  string `json:"topic"`
	Broker string `json:"brokerName"`
	ID     int32  `json:"queueId"`
}

// LeaseRequest returns the request that locks or unlocks queues for this client, as code says.
func (c *Client) LeaseRequest(code int32, group, topic string, ids ...int32) *remoting.Command {
	queues := make([]Queue, len(ids))
	for i, id := range ids {
		queues[i] = Queue{Topic: topic, Broker: rig.BrokerName, ID: id}
	}
	return JSON(code, object{"consumerGroup": group, "clientId": c.ID, "mqSet": queues})
}

// Lock asks for the leases of some queues, and returns the ids of those that were granted, sorted.
func (c *Client) Lock(group, topic string, ids ...int32) []int32 {
	c.t.Helper()
	return c.Granted(c.Do(c.LeaseRequest(protocol.LockQueues, group, topic, ids...)))
}

// Granted reads the reply to a request for leases.
func (c *Client) Granted(reply *remoting.Command) (ids []int32) {
	c.t.Helper()
	var granted struct{ LockOKMQSet []Queue }
	rig.Must(c.t, protocol.DecodeBody(reply, &granted))
	for _, queue := range granted.LockOKMQSet {
		ids = append(ids, queue.ID)
	}
	slices.Sort(ids)
	return ids
}

// Unlock gives up the leases of some queues.
func (c *Client) Unlock(group, topic string, ids ...int32) {
	c.t.Helper()
	c.Do(c.LeaseRequest(protocol.UnlockQueues, group, topic, ids...))
}
