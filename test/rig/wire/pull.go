package wire

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Pull is a request for messages. Only Topic is needed.
type Pull struct {
	Topic  string
	Queue  int32
	Offset int64
	Max    int           // 32 by default
	Hold   time.Duration // how long the broker may wait for a message
	Commit int64         // if above 0, the offset to store for the group

	// With a Group and no Filter, the broker must use that group's subscription.
	// With neither, everything is read.
	Group, Filter string
	SQL           bool // Filter is SQL92, and not a tag expression
}

// Request returns the request that p stands for.
func (p Pull) Request() *remoting.Command {
	if p.Group == "" {
		p.Group, p.Filter = "wire-reader", cmp.Or(p.Filter, "*")
	}
	var flags int32
	if p.Commit > 0 {
		flags |= protocol.PullCommitsOffset
	}
	if p.Hold > 0 {
		flags |= protocol.PullMayWait
	}
	if p.Filter != "" {
		flags |= protocol.PullHasFilter
	}
	return queueRequest(protocol.Pull, p.Topic, p.Queue,
		remoting.Text("consumerGroup", p.Group), remoting.Int("queueOffset", p.Offset),
		remoting.Int("maxMsgNums", cmp.Or(p.Max, 32)), remoting.Int("sysFlag", flags),
		remoting.Int("commitOffset", p.Commit), remoting.Int("suspendTimeoutMillis", p.Hold.Milliseconds()),
		remoting.Text("subscription", p.Filter), remoting.Int("subVersion", 0),
		remoting.Text("expressionType", expressionType(p.SQL)),
	)
}

func expressionType(sql bool) string {
	if sql {
		return protocol.ExpressionSQL92
	}
	return protocol.ExpressionTag
}

// Pulled is the reply to a pull. The offsets are set unless it was refused.
type Pulled struct {
	Code           int32
	Remark         string
	Next, Min, Max int64
	Messages       []message.Message
}

// Pull sends p and returns the reply, whatever its code.
func (c *Client) Pull(p Pull) Pulled {
	c.t.Helper()
	return c.Pulled(c.Call(p.Request()))
}

// Pulled reads the reply to a pull.
func (c *Client) Pulled(reply *remoting.Command) Pulled {
	c.t.Helper()
	pulled := Pulled{Code: reply.Code, Remark: reply.Remark, Messages: c.messages(reply)}
	switch reply.Code {
	case protocol.Success, protocol.NothingToPull, protocol.PullAgain, protocol.OffsetMoved:
		pulled.Next = c.number(reply, "nextBeginOffset")
		pulled.Min, pulled.Max = c.number(reply, "minOffset"), c.number(reply, "maxOffset")
		c.number(reply, "suggestWhichBrokerId") // Java clients fail without it.
	}
	return pulled
}

// Read pulls from p.Offset to where the queue ends when it is first asked.
func (c *Client) Read(p Pull) []message.Message {
	c.t.Helper()
	var messages []message.Message
	for end := c.MaxOffset(p.Topic, p.Queue); p.Offset < end; {
		pulled := c.Pull(p)
		if pulled.Next <= p.Offset {
			c.t.Fatalf("a pull at offset %d of %d got code %d: %s", p.Offset, end, pulled.Code, pulled.Remark)
		}
		messages, p.Offset = append(messages, pulled.Messages...), pulled.Next
	}
	return messages
}

// AwaitLength waits until a topic's first queue has had at least n messages.
func (c *Client) AwaitLength(topic string, n int64) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		if got := c.MaxOffset(topic, 0); got < n {
			return fmt.Errorf("the queue has %d messages, want %d", got, n)
		}
		return nil
	})
}

// Contents returns all that has entered a topic's first queue. It shows that something is
// absent without waiting for it: it sends a marker, and reads up to that. Markers are left out.
func (c *Client) Contents(topic string) []message.Message {
	c.t.Helper()
	const markerTag = "wire-marker"
	marker := c.Send(Message{Topic: topic, Tag: markerTag, Body: rand.Text()})
	c.AwaitLength(topic, marker.QueueOffset+1)
	var contents []message.Message
	for _, m := range c.Read(Pull{Topic: topic}) {
		if m.Properties.Get(message.PropertyTag) != markerTag {
			contents = append(contents, m)
		}
	}
	return contents
}

// MaxOffset returns the offset that a queue's next message will get.
func (c *Client) MaxOffset(topic string, queue int32) int64 {
	c.t.Helper()
	return c.number(c.Do(queueRequest(protocol.MaxOffset, topic, queue)), "offset")
}

// MinOffset returns the offset of the oldest message that a queue still has.
func (c *Client) MinOffset(topic string, queue int32) int64 {
	c.t.Helper()
	return c.number(c.Do(queueRequest(protocol.MinOffset, topic, queue)), "offset")
}

// AwaitDeleted waits until retention has taken at least n messages of a topic's first queue.
func (c *Client) AwaitDeleted(topic string, n int64) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		if got := c.MinOffset(topic, 0); got < n {
			return fmt.Errorf("retention has taken %d messages, want %d", got, n)
		}
		return nil
	})
}

// Bodies returns the body of each message.
func Bodies(messages []message.Message) []string {
	bodies := make([]string, len(messages))
	for i := range messages {
		bodies[i] = string(messages[i].Body)
	}
	return bodies
}

func queueRequest(code int32, topic string, queue int32, more ...remoting.Field) *remoting.Command {
	return remoting.NewRequest(code, nil, append(more, remoting.Text("topic", topic), remoting.Int("queueId", queue))...)
}
