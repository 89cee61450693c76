package wire

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Pop is a request for messages of any queue, each to be acknowledged by itself. Only Topic and Group are needed.
type Pop struct {
	Topic, Group string
	Max          int           // 32 by default
	Invisible    time.Duration // how long nobody else gets the messages; 10 minutes by default
	Hold         time.Duration // how long the broker may wait for a message
	Filter       string
	SQL          bool // Filter is SQL92, and not a tag expression
	Ordered      bool
}

// Request returns the request that p stands for.
func (p Pop) Request() *remoting.Command {
	return Request(protocol.Pop, "consumerGroup", p.Group, "topic", p.Topic, "queueId", -1, "maxMsgNums", cmp.Or(p.Max, 32),
		"invisibleTime", cmp.Or(p.Invisible, 10*time.Minute).Milliseconds(), "pollTime", p.Hold.Milliseconds(),
		"bornTime", time.Now().UnixMilli(), "initMode", 0, "order", p.Ordered,
		"expType", expressionType(p.SQL), "exp", cmp.Or(p.Filter, "*"))
}

// Pop sends a pop that must not be refused, and returns what it got.
func (c *Client) Pop(p Pop) []Delivery {
	c.t.Helper()
	return c.Popped(p, c.Call(p.Request()))
}

// AwaitPop pops until it has got n messages, and never asks for more.
func (c *Client) AwaitPop(p Pop, n int) (deliveries []Delivery) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		p.Max = min(n-len(deliveries), 32)
		if deliveries = append(deliveries, c.Pop(p)...); len(deliveries) < n {
			return fmt.Errorf("popped %d messages, want %d", len(deliveries), n)
		}
		return nil
	})
	return deliveries
}

// Popped reads the reply to a pop that must not have been refused, and makes handles as Java's client does.
func (c *Client) Popped(p Pop, reply *remoting.Command) (deliveries []Delivery) {
	c.t.Helper()
	if reply.Code == protocol.NothingToPop {
		return nil
	}
	rig.Must(c.t, protocol.Refusal(reply))
	c.number(reply, "restNum") // Java clients fail without it.
	starts := map[int32]int64{}
	for _, m := range c.messages(reply) {
		if _, known := starts[m.QueueID]; !known {
			starts[m.QueueID] = m.QueueOffset
		}
		d := Delivery{Message: m, group: p.Group, handle: handle{start: starts[m.QueueID], broker: rig.BrokerName, queue: m.QueueID, offset: m.QueueOffset}}
		c.renew(&d.handle, reply)
		if given := m.Properties.Get(message.PropertyPopHandle); given != "" && reply.Fields.Get("startOffsetInfo") != "" {
			h := &d.handle // RocketMQ gives the handles of retries.
			_, err := fmt.Sscan(given, &h.start, &h.popTime, &h.invisibleMillis, &h.reviveQueue, &h.retryMark, &h.broker, &h.queue, &h.offset)
			rig.Must(c.t, err)
		}
		deliveries = append(deliveries, d)
	}
	if len(deliveries) == 0 {
		c.t.Fatal("a pop succeeded without a message")
	}
	return deliveries
}

// Delivery is a message that was popped.
type Delivery struct {
	message.Message
	group  string
	handle handle
}

type handle struct {
	start, popTime, invisibleMillis, reviveQueue int64
	retryMark                                    int
	broker                                       string
	queue                                        int32
	offset                                       int64
}

func (c *Client) renew(h *handle, reply *remoting.Command) {
	c.t.Helper()
	h.popTime, h.invisibleMillis, h.reviveQueue = c.number(reply, "popTime"), c.number(reply, "invisibleTime"), c.number(reply, "reviveQid")
}

// VisibleAt returns when the broker said that the message may be given out again.
func (d Delivery) VisibleAt() time.Time {
	return time.UnixMilli(d.handle.popTime + d.handle.invisibleMillis)
}

// Ack returns the request that acknowledges d.
func (d Delivery) Ack() *remoting.Command { return d.request(protocol.Ack) }

// Hide returns the request that makes d visible again after some time from now.
func (d Delivery) Hide(invisible time.Duration) *remoting.Command {
	return With(d.request(protocol.ChangeInvisible), "invisibleTime", invisible.Milliseconds())
}

// Hidden reads the reply to d's Hide, which must have succeeded, and returns d with its new handle.
func (c *Client) Hidden(d Delivery, reply *remoting.Command) Delivery {
	c.t.Helper()
	rig.Must(c.t, protocol.Refusal(reply))
	d.handle.start = d.handle.offset
	c.renew(&d.handle, reply)
	return d
}

func (d Delivery) request(code int32) *remoting.Command {
	h, topic := d.handle, d.Topic
	if h.retryMark != 0 {
		topic = protocol.RetryPrefix + d.group + [...]string{1: "_", 2: "+"}[h.retryMark] + topic
	}
	text := fmt.Sprintln(h.start, h.popTime, h.invisibleMillis, h.reviveQueue, h.retryMark, h.broker, h.queue, h.offset)
	return Request(code, "consumerGroup", d.group, "topic", topic, "queueId", h.queue, "offset", h.offset, "extraInfo", strings.TrimSpace(text))
}

// AckBatch returns the request that acknowledges several deliveries. Those of one pop and queue share an entry.
func AckBatch(deliveries ...Delivery) *remoting.Command {
	var acks []object
	entries := map[handle]object{}
	for _, d := range deliveries {
		h, bit := d.handle, d.handle.offset-d.handle.start
		h.offset = 0
		if entries[h] == nil {
			entries[h] = object{
				"c": d.group, "t": d.Topic, "r": fmt.Sprint(h.retryMark), "so": h.start, "q": h.queue,
				"rq": h.reviveQueue, "pt": h.popTime, "it": h.invisibleMillis, "b": []byte{},
			}
			acks = append(acks, entries[h])
		}
		bits := entries[h]["b"].([]byte)
		bits = append(bits, make([]byte, max(0, int(bit/8)+1-len(bits)))...)
		bits[bit/8] |= 1 << (bit % 8)
		entries[h]["b"] = bits
	}
	return JSON(protocol.AckBatch, object{"brokerName": rig.BrokerName, "acks": acks})
}
