package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
)

// maxWireBodyBytes is the longest body that any broker takes, and that fits in a frame.
const maxWireBodyBytes = 12 << 20

// Message is a message to send. Only Topic is needed. It is copied, so it may be reused at once.
type Message struct {
	Topic string
	Body  []byte

	// Tag and Properties are what consumers filter by. Names that brokers use, such as TAGS and DELAY, are refused.
	Tag        string
	Properties map[string]string
	// Keys are business keys, such as an order's number, by which it can be looked up and its delay cancelled. They have no spaces.
	Keys []string

	// OrderKey keeps the messages that have it in one queue, in the order in which they were sent,
	// for as long as the topic keeps its queues. They wait for that queue's broker group if it is down.
	OrderKey string
	// DedupKey has a broker group drop the message if it has lately stored another of the topic with that key.
	// It picks the queue if there is no OrderKey.
	DedupKey string

	// Delay, by the broker's clock, or else DeliverAt keeps it from consumers until then.
	Delay     time.Duration
	DeliverAt time.Time
	// DelayLevel is the same by one of the broker's levels, from 1.
	DelayLevel int
	// ExpireAfter makes it a dead letter for a group that reaches it so long after it was due.
	ExpireAfter time.Duration

	cancels *string
}

// Cancellation returns what a transaction can send, beside its messages, to cancel a topic's delayed messages that
// have a business key or an id. Its commit cancels those that were pending when it was sent and still are.
func Cancellation(topic, key string) Message { return Message{Topic: topic, cancels: &key} }

// IsCancellation reports whether m is one.
func (m Message) IsCancellation() bool { return m.cancels != nil }

// WireProperties returns the properties that m is sent with, for an adapter to another client.
func (c *Client) WireProperties(ctx context.Context, m *Message) (map[string]string, error) {
	properties, err := c.appendProperties(ctx, nil, m)
	return message.Properties(properties).Map(), err
}

// appendProperties appends all of m's properties but its id.
func (c *Client) appendProperties(ctx context.Context, dst []byte, m *Message) (_ []byte, err error) {
	add := func(name, value string) {
		if value == "" {
			return
		}
		var ok bool
		if dst, ok = message.AppendProperty(dst, name, value); !ok {
			err = fmt.Errorf("the property %.40q has no name, or has a byte 1 or 2", name)
		}
	}
	addMillis := func(name string, d time.Duration) {
		if d > 0 { // Rounded up, since it must never be early.
			add(name, strconv.FormatInt((d-1).Milliseconds()+1, 10))
		}
	}
	if slices.ContainsFunc(m.Keys, isBadKey) || m.IsCancellation() && isBadKey(*m.cancels) {
		return dst, errBadKey
	}
	if m.Delay != 0 && !m.DeliverAt.IsZero() || m.DelayLevel != 0 && (m.Delay != 0 || !m.DeliverAt.IsZero()) {
		return dst, errors.New("a message can have only one of Delay, DeliverAt and DelayLevel")
	}
	add(message.PropertyTag, m.Tag)
	add(message.PropertyKeys, strings.Join(m.Keys, " "))
	add(message.PropertyDedupKey, m.DedupKey)
	if m.IsCancellation() {
		add(message.PropertyCancelsKey, *m.cancels)
	}
	addMillis(message.PropertyDelayMillis, m.Delay)
	addMillis(message.PropertyExpiry, m.ExpireAfter)
	if m.DelayLevel > 0 {
		add(message.PropertyDelayLevel, strconv.Itoa(m.DelayLevel))
	}
	if !m.DeliverAt.IsZero() {
		add(message.PropertyDeliverAt, strconv.FormatInt(m.DeliverAt.Add(time.Millisecond-1).UnixMilli(), 10))
	}

	own := m.Properties
	if c.config.Inject != nil {
		own = make(map[string]string, len(m.Properties))
		maps.Copy(own, m.Properties)
		c.config.Inject(ctx, own)
	}
	for name, value := range own {
		if add(name, value); message.IsReserved(name) {
			return dst, fmt.Errorf("the property %s is the broker's own: use the field of Message that stands for it", name)
		}
	}
	return dst, err
}

var errBadKey = errors.New("a key must not be empty or have a space")

func isBadKey(key string) bool { return key == "" || strings.Contains(key, " ") }

// toWire returns m as it travels, with memory of its own and as yet no queue, and the copy of id that is in it.
func (c *Client) toWire(ctx context.Context, m *Message, id []byte) (wire message.Message, _ string, err error) {
	properties, _ := message.AppendProperty(make([]byte, 0, 256), message.PropertyID, string(id))
	idEnd := len(properties) - 1
	if properties, err = c.appendProperties(ctx, properties, m); err != nil {
		return wire, "", err
	}
	wire = message.Message{Topic: m.Topic, Properties: message.Properties(properties)}
	if from := c.config.CompressFrom; from > 0 && from <= len(m.Body) && len(m.Body) <= message.MaxPlainBytes {
		if compressed := message.Zlib(m.Body); len(compressed) < len(m.Body) {
			wire.Body, wire.SysFlag = compressed, message.Compressed
		}
	}
	switch {
	case len(properties) > message.MaxPropertiesBytes:
		return wire, "", fmt.Errorf("the properties have %d bytes, and no broker takes over %d", len(properties), message.MaxPropertiesBytes)
	case len(wire.Body) > maxWireBodyBytes || wire.Body == nil && len(m.Body) > maxWireBodyBytes:
		return wire, "", fmt.Errorf("the body has %d bytes, and no broker takes over %d", len(m.Body), maxWireBodyBytes)
	case wire.Body == nil:
		wire.Body = slices.Clone(m.Body)
	}
	return wire, string(wire.Properties[idEnd-len(id) : idEnd]), nil
}
