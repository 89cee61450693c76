package broker

import (
	"cmp"
	"errors"
	"strings"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
)

// How much of a group's dead letters one request looks at.
const (
	pageLetters = 500
	pageBytes   = 4 << 20
)

// letterAction appends the record, if any, that does something to the dead letter with an id.
type letterAction func(records []byte, m *record.Message, id int64) ([]byte, error)

func (b *Broker) listDeadLetters(r request) error { return b.pageThroughDeadLetters(r, nil) }

// replayDeadLetters gives letters back to the group that failed them, and to no other, as if for the first time.
func (b *Broker) replayDeadLetters(r request) error {
	return b.pageThroughDeadLetters(r, func(records []byte, m *record.Message, id int64) ([]byte, error) {
		if b.state.Consumer(m.Redelivery.Group).Model == protocol.Broadcasting {
			return nil, protocol.Errorf(protocol.IllegalOperation, "a broadcasting group reads no retries, so a replay would not reach it")
		}
		if m.Topic == "" { // It could not be read.
			return nil, protocol.Errorf(protocol.IllegalOperation, "a letter cannot be replayed, only purged: %s", m.Redelivery.Reason)
		}
		c := b.copyShelved(m, id)
		c.Reconsumes, c.Redelivery.Attempts = 0, nil
		retry(c, 0)
		return b.appendCopy(records, c)
	})
}

func (b *Broker) purgeDeadLetters(r request) error {
	return b.pageThroughDeadLetters(r, func(records []byte, m *record.Message, id int64) ([]byte, error) {
		return record.Append(records, &record.Unshelve{Group: m.Redelivery.Group, ID: id, By: b.actor(r.caller)}), nil
	})
}

// pageThroughDeadLetters acts on the next page of the letters that a query selects, and answers
// with those that it acted on: not those that another operator got to first.
func (b *Broker) pageThroughDeadLetters(r request, act letterAction) error {
	var query protocol.DeadLetterQuery
	if err := r.decode(&query); err != nil {
		return err
	}
	// Without an end, a replay would go on to the letters that it has just caused.
	query.Until = cmp.Or(query.Until, b.now().UnixMilli())
	page, records, err := b.readDeadLetters(query, act)
	if err != nil {
		return err
	}
	if len(records) > 0 {
		outcomes, err := b.replica.Await(records, replica.Prompt)
		if err != nil {
			return unwritten(err)
		}
		selected := page.Letters
		page.Letters = selected[:0]
		for i, outcome := range outcomes {
			if !outcome.Missed {
				page.Letters = append(page.Letters, selected[i])
			}
		}
		b.log.Info("dead letters taken", "group", query.Group, "replayed", r.Code == protocol.ReplayDeadLetters,
			"count", len(page.Letters), "client", r.from.Address)
	}
	succeedWith(r.to, page)
	return nil
}

func (b *Broker) readDeadLetters(query protocol.DeadLetterQuery, act letterAction) (page protocol.DeadLetterPage, records []byte, err error) {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	bytes := 0
	for i, item := range b.state.Shelved(record.DeadLetters, query.Group, query.After, pageLetters+1) {
		if i == pageLetters || len(page.Letters) == atMost(query.Limit, pageLetters) || bytes > pageBytes {
			return protocol.DeadLetterPage{Letters: page.Letters, Next: &query}, records, nil
		}
		query.After, bytes = item.ID, bytes+int(item.Size)
		m, err := reader.Held(item.Message)
		if _, damaged := errors.AsType[*commitlog.CorruptionError](err); damaged { // It must still be possible to purge it.
			m = &record.Message{Redelivery: record.Redelivery{Group: query.Group, Reason: err.Error()}}
		} else if err != nil {
			return page, nil, err
		}
		if m.StoredAt < query.Since || m.StoredAt > query.Until || query.Key != "" && !b.isNamed(m, item.ID, query.Key) {
			continue
		}
		if page.Letters = append(page.Letters, b.describeLetter(m, item.ID)); act != nil {
			if records, err = act(records, m, item.ID); err != nil {
				return page, nil, err
			}
		}
	}
	return page, records, nil
}

func (b *Broker) describeLetter(m *record.Message, id int64) protocol.DeadLetter {
	property := func(name string) string { return strings.Clone(m.Properties.Get(name)) }
	letter := protocol.DeadLetter{
		MessageID: property(message.PropertyID), OffsetID: message.OffsetID(b.storeHost, id), Topic: property(message.PropertyRetryTopic),
		Tag: property(message.PropertyTag), Keys: property(message.PropertyKeys),
		BodyBytes: len(m.Body), DiedAt: m.StoredAt, Failures: m.Reconsumes, Reason: strings.Clone(m.Redelivery.Reason),
	}
	for _, attempt := range m.Redelivery.Attempts {
		letter.Attempts = append(letter.Attempts, protocol.Attempt{Time: attempt.Time, Client: strings.Clone(attempt.Client)})
	}
	return letter
}
