package broker

import (
	"errors"
	"math"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
)

// The limits of one lookup by key. Its reply must fit in a frame.
const (
	maxFound      = 10_000
	maxFoundBytes = 15 << 20
)

// findByKey answers with the newest messages of a topic that have a business key, an id or a tag.
func (b *Broker) findByKey(r request) error {
	header := protocol.ReadHeader(r.Command)
	var (
		kind     = header.OptionalText("indexType")
		key      = message.Key{Topic: header.Text("topic"), Text: header.Text("key"), IsID: kind == "U" || header.Bool("_UNIQUE_KEY_QUERY")}
		from, to = header.Int64Or("beginTimestamp", 0), header.Int64Or("endTimestamp", math.MaxInt64)
		limit    = atMost(int(header.Int32Or("maxNum", 0)), maxFound)
	)
	if err := header.Err(); err != nil {
		return err
	}
	b.answerWithFound(r.caller, func(reader *reader) ([]state.Queued, error) {
		if kind == "T" {
			return b.findByTag(reader, key.Topic, key.Text, from, to, limit)
		}
		return reader.FindByKey(key, from, to, limit)
	})
	return nil
}

// findByPosition answers with the message that an offset id names.
func (b *Broker) findByPosition(r request) error {
	header := protocol.ReadHeader(r.Command)
	position := header.Int64("offset")
	if err := header.Err(); err != nil {
		return err
	}
	b.answerWithFound(r.caller, atPosition(position))
	return nil
}

// finder says where the messages are that a lookup is for.
type finder func(*reader) ([]state.Queued, error)

func atPosition(position int64) finder {
	return func(reader *reader) ([]state.Queued, error) {
		found, err := reader.FindByPosition(position)
		return []state.Queued{found}, err
	}
}

func (b *Broker) answerWithFound(c caller, find finder) {
	b.withFound(c, c.from, find, func(_ []state.Queued, records []byte) error {
		c.to.Reply(protocol.Success, "", records,
			remoting.Int("indexLastUpdateTimestamp", b.now().UnixMilli()), remoting.Int("indexLastUpdatePhyoffset", b.state.End()))
		return nil
	})
}

// withFound reads messages as a recipient is to get them, and refuses the caller if there are none. The records last until use returns.
func (b *Broker) withFound(c caller, recipient *session.Session, find finder, use func(found []state.Queued, records []byte) error) {
	b.later(c, func() error {
		reader := b.readers.Get().(*reader)
		defer b.readers.Put(reader)
		found, err := find(reader)
		bytes := 0
		for _, q := range found {
			bytes += int(q.Size)
		}
		if !c.from.Reserve(bytes) {
			return remoting.ErrClosed
		}
		if reader.wire = reader.wire[:0]; err == nil {
			err = b.readFound(reader, c.account, recipient, found)
		}
		switch {
		case errors.Is(err, state.ErrNoMessage) || errors.Is(err, commitlog.ErrExpired) || err == nil && len(found) == 0:
			return protocol.Errorf(protocol.NotFound, "%s has no such message", b.config.Name)
		case err != nil:
			return err
		default:
			return use(found, reader.wire)
		}
	})
}

func (b *Broker) readFound(reader *reader, asker *auth.Account, to *session.Session, found []state.Queued) error {
	for _, q := range found {
		m, err := reader.Message(q.Body, q.Size)
		if err == nil {
			err = checkStored(asker, m)
		}
		if err != nil {
			return err
		}
		if q.Offset >= 0 {
			b.queued(m, q.Entry, q.Offset)
		} else if b.unqueued(m, q.Position); m.IsHalf() {
			m.SysFlag |= message.Prepared
		}
		fitting := len(reader.wire)
		if reader.wire = b.appendFor(to, reader.wire, m); len(reader.wire) > maxFoundBytes {
			reader.wire = reader.wire[:fitting]
			break
		}
	}
	return nil
}
