package client

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Delivery is a message as a handler or a check is given it. It may be kept.
type Delivery struct {
	Topic string // that it was sent to
	Body  []byte
	// Retries counts the group's earlier attempts at it.
	Retries int

	// Broker, QueueID and Offset say where it was read from.
	Broker  string
	QueueID int
	Offset  int64

	properties       message.Properties
	position, bornAt int64
}

// fill fails if the body cannot be decompressed, and then leaves it as it came.
func (d *Delivery) fill(m *message.Message, broker string) error {
	*d = Delivery{
		Topic: m.Topic, Body: m.Body, Retries: int(m.Reconsumes), Broker: broker, QueueID: int(m.QueueID), Offset: m.QueueOffset,
		properties: m.Properties, position: m.Position, bornAt: m.BornAt,
	}
	if strings.HasPrefix(m.Topic, protocol.RetryPrefix) {
		d.Topic = cmp.Or(d.Property(message.PropertyRetryTopic), m.Topic)
	}
	body, err := m.PlainBody()
	if err != nil {
		return fmt.Errorf("the body cannot be decompressed: %w", err)
	}
	d.Body = body
	return nil
}

// ID returns the id that its sender gave it. Stock clients can give several messages the same one, or none.
func (d *Delivery) ID() string { return d.Property(message.PropertyID) }

// Identity returns what tells it from every other stored message. It stays the same through retries, replays and resets.
func (d *Delivery) Identity() [16]byte {
	return message.Identity(d.Property(message.PropertyOriginID), d.position, d.bornAt, d.Body)
}

// Tag returns its tag, or "".
func (d *Delivery) Tag() string { return d.Property(message.PropertyTag) }

// Keys returns its business keys.
func (d *Delivery) Keys() []string {
	return strings.FieldsFunc(d.Property(message.PropertyKeys), func(r rune) bool { return r == ' ' })
}

// SentAt returns when it was sent, by its sender's clock.
func (d *Delivery) SentAt() time.Time { return time.UnixMilli(d.bornAt) }

// LastError returns the first 256 bytes of the error of the last attempt that had one, or "".
func (d *Delivery) LastError() string { return d.Property(message.PropertyLastError) }

// Property returns any property, or "".
func (d *Delivery) Property(name string) string { return d.properties.Get(name) }

// Properties returns the application's own properties.
func (d *Delivery) Properties() map[string]string {
	properties := d.properties.Map()
	maps.DeleteFunc(properties, func(name, _ string) bool { return message.IsReserved(name) })
	return properties
}
