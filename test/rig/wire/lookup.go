package wire

import (
	"cmp"
	"math"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Query is a search for messages. Only Topic and Key are needed.
type Query struct {
	Topic, Key  string
	IsID        bool // Key is a message id, and not a business key
	Max         int  // 32 by default
	From, Until time.Time
}

// Request returns the request that q stands for.
func (q Query) Request() *remoting.Command {
	return Request(protocol.FindByKey, "topic", q.Topic, "key", q.Key, "maxNum", cmp.Or(q.Max, 32), "_UNIQUE_KEY_QUERY", q.IsID,
		"beginTimestamp", cmp.Or(q.From, time.UnixMilli(0)).UnixMilli(),
		"endTimestamp", cmp.Or(q.Until, time.UnixMilli(math.MaxInt64)).UnixMilli())
}

// Find returns what a query finds.
func (c *Client) Find(q Query) []message.Message {
	c.t.Helper()
	reply := c.Call(q.Request())
	if reply.Code == protocol.NotFound {
		return nil
	}
	rig.Must(c.t, protocol.Refusal(reply))
	c.number(reply, "indexLastUpdateTimestamp") // Java clients fail without these.
	c.number(reply, "indexLastUpdatePhyoffset")
	return c.messages(reply)
}

// View returns the message at a position, or the refusal.
func (c *Client) View(topic string, position int64) (message.Message, error) {
	c.t.Helper()
	reply := c.Call(Request(protocol.FindByPosition, "topic", topic, "offset", position))
	if err := protocol.Refusal(reply); err != nil {
		return message.Message{}, err
	}
	messages := c.messages(reply)
	if len(messages) != 1 {
		c.t.Fatalf("position %d holds %d messages", position, len(messages))
	}
	return messages[0], nil
}

// OffsetAt returns the offset of the first message that entered a queue at or after a time.
func (c *Client) OffsetAt(topic string, queue int32, at time.Time) int64 {
	c.t.Helper()
	return c.number(c.Do(queueRequest(protocol.OffsetByTime, topic, queue, remoting.Int("timestamp", at.UnixMilli()))), "offset")
}

// OldestTime returns when the oldest message that a queue still has was stored, in milliseconds.
func (c *Client) OldestTime(topic string, queue int32) int64 {
	c.t.Helper()
	return c.number(c.Do(queueRequest(protocol.OldestTime, topic, queue)), "timestamp")
}
