package broker

import (
	"cmp"
	"math"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// Lists of messages and of timers, a page at a time.

// answerLater answers a request whose JSON body is a query with what read makes of it, on the session's worker.
func answerLater[Query, Answer any](b *Broker, r request, read func(*reader, Query) (Answer, error)) error {
	var query Query
	if err := r.decode(&query); err != nil {
		return err
	}
	to := r.to
	b.later(r.caller, func() error {
		reader := b.readers.Get().(*reader)
		defer b.readers.Put(reader)
		answer, err := read(reader, query)
		return succeedUnless(err, to, answer)
	})
	return nil
}

func (b *Broker) listMessages(r request) error { return answerLater(b, r, b.readMessages) }

func (b *Broker) readMessages(reader *reader, query protocol.MessageQuery) (list protocol.MessagePage, err error) {
	t := b.state.Topic(query.Topic)
	if t == nil {
		return list, b.errNoSuchTopic(query.Topic)
	}
	until, before := cmp.Or(query.Until, math.MaxInt64), cmp.Or(query.Before, math.MaxInt64)
	latest, err := b.state.Latest(t.Queues, func(e consumequeue.Entry) bool { return e.Time > until || e.Position >= before }, pageMessages+1)
	var p page
	for _, q := range latest {
		if q.Time < query.Since {
			break
		}
		if p.isFull() {
			list.Next = &query
			break
		}
		m, err := reader.Message(q.Body, q.Size)
		if err != nil {
			return list, err
		}
		d := b.describeOn(&p, m, q.Position)
		d.Offset, d.StoredAt = &q.Offset, q.Time
		list.Messages, query.Before = append(list.Messages, d), q.Position
	}
	return list, err
}

func (b *Broker) listTimers(r request) error { return answerLater(b, r, b.readTimers) }

func (b *Broker) readTimers(reader *reader, query protocol.TimerQuery) (list protocol.TimerPage, err error) {
	refs, next, err := b.selectTimers(query)
	var p page
	for _, ref := range refs {
		if p.isFull() {
			next = ref
			break
		}
		if stored, pending := b.state.Timer(ref); pending {
			m, err := reader.Held(stored)
			if err != nil {
				return list, err
			}
			list.Timers = append(list.Timers, b.describeOn(&p, m, ref.ID))
		}
	}
	if next.Due != 0 {
		query.FromDue, query.FromID, list.Next = next.Due, next.ID, &query
	}
	return list, err
}

// selectTimers returns some of the timers that a query picks, in the order that they fire in, and where to go on from.
func (b *Broker) selectTimers(query protocol.TimerQuery) (refs []record.TimerRef, next record.TimerRef, err error) {
	from, only := record.TimerRef{Due: query.FromDue, ID: query.FromID}, b.state.Topic(query.Topic)
	topics := []*topic.Topic{only}
	switch {
	case only == nil && query.Topic != "":
		return nil, next, b.errNoSuchTopic(query.Topic)
	case query.Key == "":
		refs, next = b.state.TimersFrom(from, only, pageMessages)
		return refs, next, nil
	case only == nil:
		topics = b.state.Topics()
	}
	for _, t := range topics {
		named, err := b.timersNamed(t.Name, query.Key)
		if err != nil {
			return nil, next, err
		}
		refs = append(refs, named...)
	}
	slices.SortFunc(refs, record.TimerRef.Compare)
	return slices.DeleteFunc(slices.Compact(refs), func(ref record.TimerRef) bool { return ref.Compare(from) < 0 }), next, nil
}
