package wire

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Message is a message to send. Only Topic and Body are needed.
type Message struct {
	Topic      string
	Queue      int32
	Body       string
	Tag        string
	ID         string    // a new one by default
	Group      string    // the producer group
	BornAt     time.Time // now by default
	Half       bool
	SysFlag    message.SysFlag // such as a codec's
	Properties message.Properties
}

// With returns m with one more property.
func (m Message) With(name string, value any) Message {
	m.Properties = m.Properties.With(name, fmt.Sprint(value))
	return m
}

// After returns m as a timer.
func (m Message) After(delay time.Duration) Message {
	return m.With(message.PropertyDelayMillis, delay.Milliseconds())
}

// Request returns the request that sends m.
func (m Message) Request() *remoting.Command {
	properties := m.Properties.With(message.PropertyID, cmp.Or(m.ID, rand.Text()))
	if m.Tag != "" {
		properties = properties.With(message.PropertyTag, m.Tag)
	}
	flags := m.SysFlag
	if m.Half {
		flags |= message.Prepared
		properties = properties.With(message.PropertyHalf, "true").With(message.PropertyProducerGroup, m.Group)
	}
	return remoting.NewRequest(protocol.SendV2, []byte(m.Body),
		remoting.Text("a", cmp.Or(m.Group, "wire-producer")),
		remoting.Text("b", m.Topic),
		remoting.Text("c", protocol.AutoCreateTopic),
		remoting.Int("d", 4), // queues, if the topic is created
		remoting.Int("e", m.Queue),
		remoting.Int("f", flags),
		remoting.Int("g", cmp.Or(m.BornAt, time.Now()).UnixMilli()),
		remoting.Int("h", 0), // the user's flag
		remoting.Text("i", string(properties)),
	)
}

// Receipt says where a message was stored.
type Receipt struct {
	Position     int64
	QueueOffset  int64
	RecallHandle string // of a timer
}

// Send sends a message that must be accepted.
func (c *Client) Send(m Message) Receipt {
	c.t.Helper()
	return c.Receipt(c.Call(m.Request()))
}

// Receipt reads the reply to a send that must have been accepted.
func (c *Client) Receipt(reply *remoting.Command) Receipt {
	c.t.Helper()
	_, position, err := message.ParseOffsetID(reply.Fields.Get("msgId"))
	if err := cmp.Or(protocol.Refusal(reply), err); err != nil {
		c.t.Fatalf("a send failed: %v", err)
	}
	return Receipt{Position: position, QueueOffset: c.number(reply, "queueOffset"), RecallHandle: reply.Fields.Get("recallHandle")}
}

// Recall returns the request that cancels a timer by its handle.
func Recall(topic, handle string) *remoting.Command {
	return remoting.NewRequest(protocol.Recall, nil, remoting.Text("topic", topic), remoting.Text("recallHandle", handle))
}

// CreateTopic creates a topic, or changes it.
func (c *Client) CreateTopic(topic string, queues int, perm protocol.Perm) {
	c.t.Helper()
	c.Do(remoting.NewRequest(protocol.UpdateTopic, nil,
		remoting.Text("topic", topic), remoting.Text("defaultTopic", protocol.AutoCreateTopic),
		remoting.Int("readQueueNums", queues), remoting.Int("writeQueueNums", queues), remoting.Int("perm", perm),
		remoting.Text("topicFilterType", "SINGLE_TAG"), remoting.Text("order", "false"),
	))
}
