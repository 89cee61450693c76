package state

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

// What the log says about a message, whatever came of it.

// Sighting is a message in the log. It may be kept, and so has no body.
type Sighting struct {
	Stored
	record.Message
}

// Sightings returns the newest records that have a message with a business key or an id, the oldest first. A key with no topic
// is looked for in all. It stops at so many messages, not counting the copies made for groups, or when it has read its fill,
// and then says that there may be more. A message that was carried forward is there once for each time.
func (r *Reader) Sightings(key message.Key, wanted func(*record.Message) bool, messages int) (found []Sighting, more bool, err error) {
	const maxFound, maxRead = 2000, 20_000
	defer func() { slices.Reverse(found) }()
	read := 0
	for _, segment := range slices.Backward(r.state.segmentsOver(0, r.state.End()-1)) {
		positions, err := r.state.positionsIn(segment, keyQuery(key))
		if err != nil {
			return nil, false, err
		}
		for _, position := range slices.Backward(positions) {
			if read++; messages == 0 || read > maxRead || len(found) == maxFound {
				return found, true, nil
			}
			m, at, err := r.messageAt(position)
			if err != nil && !IsAbsence(err) {
				return nil, false, err
			}
			if err == nil && m.IsNamed(key.Text) && (key.Topic == "" || key.Topic == m.Topic || key.Topic == m.FirstTopic()) && wanted(m) {
				if found = append(found, Sighting{Stored: at, Message: m.Head()}); m.Redelivery.Group == "" && at.ID == at.Body {
					messages--
				}
			}
		}
	}
	return found, false, nil
}

// Mention is a record about a held message. It may be kept.
type Mention struct {
	Position int64
	Record   record.Record
}

// Mentions returns the records about the held message with an id, in the order of the log.
func (r *Reader) Mentions(id int64) (found []Mention, err error) {
	for _, segment := range r.state.segmentsOver(id, r.state.End()-1) {
		positions, err := r.state.positionsIn(segment, idQuery(id))
		if err != nil {
			return nil, err
		}
		for _, position := range positions {
			raw, err := r.indexed(position)
			if IsAbsence(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			about, err := new(decoder).decode(slices.Clone(raw))
			if err != nil {
				return nil, err
			}
			if slices.Contains(slices.Collect(subjectsOf(about)), id) {
				found = append(found, Mention{Position: position, Record: about})
			}
		}
	}
	return found, nil
}

// Settled is Claimed for a message that was held, and may have been carried forward before its first segment went.
func (r *Reader) Settled(id int64) (*record.Message, error) {
	m, err := r.Claimed(id)
	if errors.Is(err, commitlog.ErrExpired) {
		mentions, _ := r.Mentions(id) // Without them, it is as good as expired.
		for _, mention := range mentions {
			if carry, is := mention.Record.(*record.Carry); is && carry.Message.Decode(&r.message) == nil {
				return &r.message, nil
			}
		}
	}
	return m, err
}

// HalvesNear returns the open halves that may have a business key or an id. It reads no message.
func (s *State) HalvesNear(key string) (ids []int64, err error) {
	const carryBytes = record.HeaderBytes + 20 // the most by which a carried message lies after its record's start
	var positions []int64
	for _, segment := range s.segmentsOver(0, s.End()-1) {
		more, err := s.positionsIn(segment, keyQuery(message.Key{Text: key}))
		if err != nil {
			return nil, err
		}
		positions = append(positions, more...)
	}
	for id, half := range s.Halves {
		if i, _ := slices.BinarySearch(positions, half.Body-carryBytes); i < len(positions) && positions[i] <= half.Body {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// Latest returns up to limit of the last messages to enter some queues before the first for which past is true, the newest first.
func (s *State) Latest(queues []consumequeue.ID, past func(consumequeue.Entry) bool, limit int) (latest []Queued, err error) {
	var entries []consumequeue.Entry
	for _, queue := range queues {
		oldest, _ := s.Bounds(queue)
		end, err := s.queues.Search(queue, oldest, past)
		if err != nil {
			return nil, s.mend(err)
		}
		// Offsets can have gaps.
		offset := oldest + int64(sort.Search(int(end-oldest), func(i int) bool { return s.Count(queue, oldest+int64(i), end) <= int64(limit) }))
		for ; offset < end; offset += int64(max(1, len(entries))) {
			if offset, entries, err = s.Entries(queue, offset, int(min(end-offset, int64(limit))), entries); err != nil {
				return nil, err
			}
			for i, e := range entries[:max(0, min(int64(len(entries)), end-offset))] {
				latest = append(latest, Queued{Entry: e, Offset: offset + int64(i)})
			}
		}
	}
	slices.SortFunc(latest, func(a, b Queued) int { return cmp.Compare(b.Position, a.Position) })
	return latest[:min(limit, len(latest))], nil
}
