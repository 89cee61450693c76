package state

import (
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/keyindex"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

// The key index has each record with a message under that message's keys, and each record about a held message
// under that one's id. It goes by the records alone, whatever came of them. So a segment's share can be made
// again from that segment, even from one before the base checkpoint, which cannot be replayed.

func keyHash(key message.Key) uint32 { return uint32(key.Hash()) }

func idHash(id int64) uint32 {
	return uint32(xxh3.Hash(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(id))))
}

// keySink is an index or a table.
type keySink interface {
	Add(hash uint32, position int64)
}

func indexRecord(to keySink, r record.Record, position int64) {
	switch r := r.(type) {
	case *record.Message:
		for key := range r.Keys() {
			to.Add(keyHash(key), position)
		}
	case *record.Decision:
		to.Add(idHash(r.Half), position)
	case *record.Fire:
		to.Add(idHash(r.ID), position)
	case *record.Carry:
		to.Add(idHash(r.ID), position)
		if carried := new(record.Message); r.Message.Decode(carried) == nil {
			indexRecord(to, carried, position)
		}
	}
}

// positionsIn returns where a segment has records with a hash, in ascending order.
func (s *State) positionsIn(segment commitlog.Segment, hash uint32) ([]int64, error) {
	if positions, err := s.keys.Find(segment, hash); err == nil {
		return positions, nil
	}
	s.reindexing.Lock()
	defer s.reindexing.Unlock()
	positions, cause := s.keys.Find(segment, hash)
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
	return table.Find(hash), nil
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
