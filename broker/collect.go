package broker

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

// How far one pull looks for messages that pass its filter, before its session's other pulls get a turn.
const (
	maxScanEntries = 16 << 10
	maxScanBytes   = 4 << 20
)

// reader is the memory in which stored messages become a reply.
type reader struct {
	*state.Reader
	entries []consumequeue.Entry
	wire    []byte
}

// collect returns, in wire form, the messages that p wants from p.next on, and moves p.next
// past all that it has dealt with. With an error, it returns those that came before it.
func (b *Broker) collect(r *reader, p *pull, q queue, wanted *filter.Filter) (wire []byte, err error) {
	r.wire = r.wire[:0]
	count, scanned, scannedBytes := 0, 0, 0
	for p.next < q.end && scanned < maxScanEntries {
		limit := max(p.maxRecords, scanned) // The more has been passed over, the further it looks ahead.
		var first int64
		if first, r.entries, err = b.state.Entries(q.number, p.next, int(min(int64(limit), q.end-p.next)), r.entries); err != nil {
			return r.wire, err
		}
		for p.next = first; p.next < min(q.end, first+int64(len(r.entries))); p.next++ {
			e := r.entries[p.next-first]
			if scanned++; !wanted.MayMatch(e.Tag) {
				continue
			}
			if count > 0 && len(r.wire)+int(e.Size) > p.maxBytes || scannedBytes > maxScanBytes {
				return r.wire, nil
			}
			m, err := r.Message(e.Body, e.Size)
			if err != nil {
				return r.wire, err
			}
			if scannedBytes += int(e.Size); !wanted.Match(string(m.Properties)) {
				continue
			}
			r.wire = b.queued(m, e, p.next).Append(r.wire)
			if count++; count == p.maxRecords {
				p.next++
				return r.wire, nil
			}
		}
	}
	return r.wire, nil
}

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
