package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Message describes a message on the broker group named. In a list it has only the first 256 bytes of its body.
type Message struct {
	Broker string `json:"broker"`
	protocol.Message
}

func onBroker(m Master, described []protocol.Message) (messages []Message) {
	for _, d := range described {
		messages = append(messages, Message{Broker: m.Name, Message: d})
	}
	return messages
}

// MessageSelection picks a topic's messages by when they entered their queues.
type MessageSelection struct {
	Topic        string
	Since, Until time.Time
	Limit        int // 0 for all
}

// ListMessages returns the newest of the messages that a selection picks, the newest first.
func (c *Client) ListMessages(ctx context.Context, s MessageSelection) ([]Message, error) {
	masters, err := c.MastersOrMissing(ctx, s.Topic)
	if err != nil {
		return nil, err
	}
	query := protocol.MessageQuery{Topic: s.Topic, Since: bound(s.Since), Until: bound(s.Until)}
	return gather(ctx, c, masters, protocol.ListMessages, query, s.Limit,
		func(m Master, page *protocol.MessagePage) ([]Message, *protocol.MessageQuery) {
			return onBroker(m, page.Messages), page.Next
		},
		func(a, b Message) int { return cmp.Compare(b.StoredAt, a.StoredAt) })
}

// Story is what has happened to a message on the broker group named. It has the first 16 KiB of the body.
type Story struct {
	Broker string `json:"broker"`
	protocol.Story
}

// State returns what the message waits for if it is undecided, or else "".
func (s Story) State() HalfState {
	if state := HalfState(s.Outcome); slices.Contains([]HalfState{HalfOpen, HalfProvisional, HalfParked, HalfLate}, state) {
		return state
	}
	return ""
}

// Trace is the stories of the messages that have a key, the oldest first.
type Trace struct {
	Stories []Story `json:"stories"`
	More    bool    `json:"more"` // older messages have the key too
}

// Trace works out what has happened to the messages with a business key, a message id or an offset id,
// in one topic or, if that is empty, in any. It finds them whether or not they were ever delivered.
func (c *Client) Trace(ctx context.Context, key, topic string) (t Trace, err error) {
	if key == "" {
		return t, errors.New("the key is empty")
	}
	masters, err := c.mastersOf(ctx, topic)
	if err != nil {
		return t, err
	}
	t.Stories = []Story{}
	_, err = onEach(masters, func(m Master) error {
		var found protocol.Stories
		err := c.ask(ctx, m, protocol.Trace, protocol.TraceQuery{Key: key, Topic: topic}, &found)
		for _, story := range found.Stories {
			t.Stories = append(t.Stories, Story{Broker: m.Name, Story: story})
		}
		t.More = t.More || found.More
		return err
	})
	slices.SortStableFunc(t.Stories, func(a, b Story) int { return cmp.Compare(a.StoredAt, b.StoredAt) })
	return t, err
}

// Body returns the whole body of a story's message. A long one can be had only while the message is undecided, scheduled or queued.
func (c *Client) Body(ctx context.Context, s Story) ([]byte, error) {
	if !s.Truncated {
		return append([]byte(s.Text), s.Binary...), nil
	}
	_, position, err := message.ParseOffsetID(s.OffsetID)
	if err != nil {
		return nil, err
	}
	masters, err := c.Masters(ctx, s.Broker) // Each broker group is in the route of its own name.
	if err != nil {
		return nil, err
	}
	var m message.Message
	_, err = onEach(masters, func(master Master) error {
		reply, err := c.exchange(ctx, master.Address, remoting.NewRequest(protocol.FindByPosition, nil, remoting.Int("offset", position)))
		if err == nil {
			_, err = m.Decode(reply.Body)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return m.PlainBody()
}
