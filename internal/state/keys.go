package state

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/keyindex"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

// The key index has each record with a message under that message's keys, and each record about a held message
// under that one's id. It goes by the records alone, whatever came of them. So a segment's share can be made
// again from that segment, even from one before the base checkpoint, which cannot be replayed.

// keyQuery has the topic in its top bits alone, so that a key can be looked for in all topics at once.
func keyQuery(key message.Key) keyindex.Query {
	if key.Topic == "" {
		return keyindex.Query{Hash: uint32(xxh3.HashString(key.Text)), Ignore: keyindex.TopBits}
	}
	return keyindex.Query{Hash: uint32(xxh3.HashString(key.Text)) ^ uint32(xxh3.HashString(key.Topic))&keyindex.TopBits}
}

func idQuery(id int64) keyindex.Query {
	return keyindex.Query{Hash: uint32(xxh3.Hash(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(id))))}
}

// keySink is an index or a table.
type keySink interface {
	Add(hash uint32, position int64)
}

func indexRecord(to keySink, r record.Record, position int64) {
	for id := range subjectsOf(r) {
		to.Add(idQuery(id).Hash, position)
	}
	m, hasMessage := r.(*record.Message)
	if carry, isCarry := r.(*record.Carry); isCarry {
		m = new(record.Message)
		hasMessage = carry.Message.Decode(m) == nil
	}
	if hasMessage {
		for key := range m.Keys() {
			to.Add(keyQuery(key).Hash, position)
			if key.Topic = m.FirstTopic(); key.Topic != m.Topic {
				to.Add(keyQuery(key).Hash, position)
			}
		}
	}
}

// subjectsOf yields the ids of the held messages that a record is about.
func subjectsOf(r record.Record) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		switch r := r.(type) {
		case *record.Decision:
			yield(r.Half)
		case *record.Park:
			yield(r.Half)
		case *record.Fire:
			yield(r.ID)
		case *record.Cancel:
			yield(r.ID)
		case *record.Carry:
			yield(r.ID)
		case *record.Unshelve:
			yield(r.ID)
		case *record.Message:
			for _, cancelled := range r.Half.Timers {
				if !yield(cancelled.ID) {
					return
				}
			}
		}
	}
}

// positionsIn returns where a segment has records that a query picks, in ascending order.
func (s *State) positionsIn(segment commitlog.Segment, q keyindex.Query) ([]int64, error) {
	if positions, err := s.keys.Find(segment, q); err == nil {
		return positions, nil
	}
	s.reindexing.Lock()
	defer s.reindexing.Unlock()
	positions, cause := s.keys.Find(segment, q)
	if cause == nil {
		return positions, nil
	}
	table, err := s.reindex(segment)
	if errors.Is(err, commitlog.ErrExpired) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.config.Log.Info("rebuilt a key index from the CommitLog", "cause", cause)
	if err := s.keys.Save(segment, table); err != nil {
		s.config.Log.Error("cannot write a key index", "error", err)
	}
	return table.Find(q), nil
}

func (s *State) reindex(segment commitlog.Segment) (*keyindex.Table, error) {
	var decoder decoder
	table, end := keyindex.NewTable(segment.Base), segment.Base
	for e, err := range s.config.CommitLog.EntriesOf(segment) {
		if end += e.Size(); err == nil && e.Kind == commitlog.KindBatch && len(e.Data) > 0 {
			err = decoder.each(e.Data[record.BatchHeaderBytes:], end, func(r record.Record, _ record.Raw, position int64) error {
				indexRecord(table, r, position)
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return table, nil
}
