package broker

import (
	"slices"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
)

// How much of a body an operator is shown.
const (
	previewBytes = 256      // in a list
	excerptBytes = 16 << 10 // in a story
)

const pageMessages = 200

// page counts what has gone into a reply, so that it fits in a frame even if JSON spells out every byte.
type page struct{ messages, bytes int }

func (p *page) isFull() bool { return p.messages >= pageMessages || p.bytes >= 2<<20 }

// describeOn is describe for a list.
func (b *Broker) describeOn(p *page, m *record.Message, position int64) protocol.Message {
	d := b.describe(m, position, previewBytes)
	p.messages, p.bytes = p.messages+1, p.bytes+len(m.Properties)+d.BodyBytes/16 // A long body is not sent, but takes time to read.
	return d
}

// describe returns what an operator is shown of the message that is known by a position.
func (b *Broker) describe(m *record.Message, position int64, bodyBytes int) protocol.Message {
	d := protocol.Describe(&m.Message, message.OffsetID(b.storeHost, position), bodyBytes)
	d.Due = m.Due
	return d
}

// actor returns who is behind a request, for a record.
func (b *Broker) actor(c caller) record.Actor {
	return record.Actor{At: b.now().UnixMilli(), Host: c.from.Address, Operator: c.operator}
}

// positionIn returns the position in an offset id, if that was given out by this broker group.
func (b *Broker) positionIn(offsetID string) (position int64, isOwn bool) {
	host, position, err := message.ParseOffsetID(offsetID)
	return position, err == nil && (host == b.storeHost ||
		slices.ContainsFunc(b.replica.Status().Members, func(m replica.Member) bool { return m.Address == host.String() }))
}

// isNamed reports whether a key is a business key, the id or the offset id of the message that is known by a position.
func (b *Broker) isNamed(m *record.Message, position int64, key string) bool {
	named, isOwn := b.positionIn(key)
	return isOwn && named == position || m.IsNamed(key)
}
