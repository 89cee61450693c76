package broker

import (
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
)

// pageHalves is how many open halves one request lists. Their properties must fit in a frame.
const pageHalves = 200

// openHalves returns the ids of those that a query selects, oldest first.
func (b *Broker) openHalves(query protocol.HalfQuery) (ids []int64) {
	for id, half := range b.state.Halves {
		if id > query.After && (query.Group == "" || half.Group.Value() == query.Group) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// listHalves answers with a page of the open halves. It first waits for the
// log, since a master that has been replaced would not know of the newest.
func (b *Broker) listHalves(r request) error {
	var query protocol.HalfQuery
	if err := protocol.DecodeBody(r.Command, &query); err != nil {
		return err
	}
	caller := r.caller
	b.replica.Submit(nil, replica.Prompt, func(_ []state.Outcome, err error) {
		b.later(caller, func() error {
			if err != nil {
				return unwritten(err)
			}
			page, err := b.readHalves(query)
			return succeedUnless(err, caller.to, page)
		})
	})
	return nil
}

func (b *Broker) readHalves(query protocol.HalfQuery) (page protocol.HalfPage, err error) {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	ids := b.openHalves(query)
	if len(ids) > pageHalves {
		ids, query.After, page.Next = ids[:pageHalves], ids[pageHalves-1], &query
	}
	for _, id := range ids {
		half, open := b.state.Half(id)
		if !open {
			continue
		}
		m, err := reader.Held(half.Message)
		if err != nil {
			return page, err
		}
		page.Halves = append(page.Halves, protocol.OpenHalf{
			OffsetID: message.OffsetID(b.storeHost, id), Group: half.Group.Value(), Topic: strings.Clone(m.Topic), StoredAt: m.StoredAt,
			Parked: half.Parked, Properties: message.Properties(strings.Clone(string(m.Properties))).Map(),
		})
	}
	return page, nil
}

// recheck has the open halves that a query selects asked about now, and answers with how many there are.
func (b *Broker) recheck(r request) error {
	var query protocol.HalfQuery
	if err := protocol.DecodeBody(r.Command, &query); err != nil {
		return err
	}
	ids := b.openHalves(query)
	b.checks.change(func() {
		for _, id := range ids {
			b.checks.schedule.Hurry(id)
		}
	})
	succeedWith(r.to, protocol.Rechecked{Count: len(ids)})
	return nil
}
