package broker

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/session"
)

// queued fills in what a message has by its place in a queue. The store host is this broker,
// whichever one stored it, since clients dial that address.
func (b *Broker) queued(m *record.Message, e consumequeue.Entry, offset int64) *record.Message {
	m.QueueOffset, m.Position, m.StoredAt, m.StoreHost, m.HalfPosition = offset, e.Position, e.Time, b.storeHost, 0
	if m.IsHalf() {
		m.SysFlag |= message.Committed
		m.HalfPosition = e.Body
	}
	return m
}

// unqueued is queued for a held message.
func (b *Broker) unqueued(m *record.Message, id int64) *record.Message {
	m.QueueOffset, m.Position, m.StoreHost, m.HalfPosition = 0, id, b.storeHost, 0
	return m
}

// appendFor appends a message in a form that a client can read.
func (b *Broker) appendFor(to *session.Session, dst []byte, m *record.Message) []byte {
	b.adapt(to, &m.Message)
	return m.Append(dst)
}

// adapt gives a client a compressed body in a codec that it has. One that cannot be read goes as it came.
func (b *Broker) adapt(to *session.Session, m *message.Message) {
	if m.SysFlag&message.Compressed == 0 || !to.Dialect().ReadsOnlyZlib() {
		return
	}
	if err := m.ToZlib(); err != nil {
		b.log.Warn("a client gets a body in a codec that it lacks", "client", to.Address, "topic", m.Topic, "position", m.Position, "error", err)
	}
}
