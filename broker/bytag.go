package broker

import (
	"cmp"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/state"
)

// Tags have no index, but a queue's entries have their hashes, so a search reads few messages that it does not return.
const (
	maxTagScan   = 1_000_000 // entries, shared equally among the topic's queues
	tagScanBatch = 1024
)

// findByTag returns up to limit messages with a tag, the newest first, from among the last that entered their queues from one time to another.
func (b *Broker) findByTag(reader *reader, topic, tag string, from, to int64, limit int) (found []state.Queued, err error) {
	queues, _ := b.queuesOf(topic) // One that does not exist has no such message.
	for _, q := range queues {
		start, err1 := b.state.OffsetAt(q.number, from)
		end, err2 := b.state.OffsetAt(q.number, max(to, to+1))
		if err := cmp.Or(err1, err2); err != nil {
			return nil, err
		}
		start = max(start, end-int64(maxTagScan/len(queues)))
		for enough := len(found) + limit; end > start && len(found) < enough; end -= tagScanBatch {
			if found, err = b.appendTagged(found, reader, q, tag, max(start, end-tagScanBatch), end); err != nil {
				return nil, err
			}
		}
		slices.SortFunc(found, func(a, b state.Queued) int { return cmp.Compare(b.Position, a.Position) })
		found = found[:min(len(found), limit)]
	}
	return found, nil
}

// appendTagged appends the messages with a tag from one offset of a queue up to another.
func (b *Broker) appendTagged(found []state.Queued, reader *reader, q queue, tag string, offset, end int64) ([]state.Queued, error) {
	var buffer [tagScanBatch]consumequeue.Entry
	for hash := message.TagHash(tag); offset < end; {
		first, entries, err := b.state.Entries(q.number, offset, int(end-offset), buffer[:0])
		if len(entries) == 0 {
			return found, err
		}
		wanted := make([]bool, len(entries))
		for i, e := range entries {
			wanted[i] = e.Tag == hash && first+int64(i) < end
		}
		reader.Screen(entries, wanted, func(p message.Properties) bool { return p.Get(message.PropertyTag) == tag })
		for i, e := range entries {
			if wanted[i] {
				found = append(found, state.Queued{Entry: e, Offset: first + int64(i)})
			}
		}
		offset = first + int64(len(entries))
	}
	return found, nil
}
