package broker

import (
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
)

// How far one pull looks for messages that pass its filter, before its session's other pulls get a turn.
const (
	maxScanEntries = 16 << 10
	maxScanBytes   = 4 << 20
)

// maxScreened is how many messages' properties are read at once. Any beyond the last that is needed are wasted.
const maxScreened = 48

// reader is the memory in which stored messages become a reply.
type reader struct {
	*state.Reader
	entries   []consumequeue.Entry
	wanted    []bool // of entries
	picked    []consumequeue.Entry
	offsets   []int64 // of picked
	delivered []int64 // the offsets of those in wire
	wire      []byte
	setAside  []byte
}

// collect fills r.wire with the messages for p from p.next on, and r.setAside with the records for those that
// its group must not lose. It moves p.next past all that it has dealt with, which an error leaves standing.
func (b *Broker) collect(r *reader, p *pull, q queue, s *selector) error {
	r.wire, r.setAside, r.delivered = r.wire[:0], r.setAside[:0], r.delivered[:0]
	for readBytes := 0; len(r.delivered) < p.maxRecords && readBytes < maxScanBytes; {
		end, err := b.pick(r, q, p.next, s, p.maxRecords-len(r.delivered), p.maxBytes-len(r.wire))
		if err != nil || len(r.wire) > 0 && len(r.picked) > 0 && len(r.wire)+int(r.picked[0].Size) > p.maxBytes {
			return err
		}
		if !p.from.Reserve(sizeOf(r.picked)) {
			return remoting.ErrClosed
		}
		for i, m := range r.Messages(r.picked) {
			e, offset := r.picked[i], r.offsets[i]
			if m.Redelivery.Group != "" {
				if err := checkStored(p.account, m); err != nil {
					return err
				}
			}
			if v := s.judge(m); v == deliver {
				if len(r.wire) > p.maxBytes { // Bodies can grow in another codec.
					return nil
				}
				r.wire, r.delivered = b.appendFor(p.from, r.wire, b.queued(m, e, offset)), append(r.delivered, offset)
			} else if v != passOver {
				if r.setAside, err = b.appendCopy(r.setAside, b.setAside(p.group, m, e.Position, v)); err != nil {
					return err
				}
			}
			p.next, readBytes = offset+1, readBytes+int(e.Size)
		}
		if r.Err() != nil {
			return r.Err()
		}
		if p.next = end; len(r.picked) == 0 {
			break
		}
	}
	return nil
}

func sizeOf(entries []consumequeue.Entry) (bytes int) {
	for _, e := range entries {
		bytes += int(e.Size)
	}
	return bytes
}

// storeSetAside follows collect. Its reader must not get past a message that was set aside until that is stored.
func (b *Broker) storeSetAside(r *reader, p *pull, s *selector) error {
	if s.failures > 0 {
		b.countFilterErrors(p, s.failures, s.lastFailure)
	}
	if s.failures = 0; len(r.setAside) == 0 {
		return nil
	}
	return unwritten(failureOf(b.replica.Await(r.setAside, replica.Prompt)))
}

// setAside returns the copy that keeps a message for a group, as a dead letter or as a handoff.
func (b *Broker) setAside(group string, m *record.Message, position int64, v verdict) *record.Message {
	c := b.copyDelivery(group, m, position, v)
	if v == expire {
		bury(c, reasonExpired)
	} else {
		c.Redelivery.Shelf, c.Redelivery.Optional = record.Handoffs, v == handOffMaybe
	}
	return c
}

// pick looks through a queue's entries from an offset on, for up to so many that may pass a filter, and
// so many bytes of them beyond the first. It returns how far it looked.
func (b *Broker) pick(r *reader, q queue, from int64, s *selector, count, bytes int) (end int64, err error) {
	r.picked, r.offsets = r.picked[:0], r.offsets[:0]
	for end = from; end < q.end && end-from < maxScanEntries; {
		limit := min(max(int64(count), end-from), q.end-end) // The more it has passed over, the further it looks ahead.
		if s.screens {
			limit = min(limit, maxScreened)
		}
		if end, r.entries, err = b.state.Entries(q.number, end, int(limit), r.entries); err != nil {
			return from, err
		}
		r.wanted = r.wanted[:0]
		for _, e := range r.entries {
			r.wanted = append(r.wanted, s.mayWant(e.Tag))
		}
		if s.screens {
			r.Screen(r.entries, r.wanted, s.mayWantProperties)
		}
		for i, e := range r.entries {
			if r.wanted[i] {
				if bytes -= int(e.Size); bytes < 0 && len(r.picked) > 0 {
					return end, nil
				}
				r.picked, r.offsets = append(r.picked, e), append(r.offsets, end)
			}
			if end++; len(r.picked) == count {
				return end, nil
			}
		}
	}
	return end, nil
}
