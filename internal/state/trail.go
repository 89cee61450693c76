package state

import (
	"cmp"
	"slices"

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

// Sightings returns up to limit of the newest records that have a message with a business key or an id,
// in any topic, the oldest first. A message that was carried forward is there once for each copy.
func (r *Reader) Sightings(key string, wanted func(*record.Message) bool, limit int) (found []Sighting, err error) {
	for _, segment := range slices.Backward(r.state.segmentsOver(0, r.state.End()-1)) {
		positions, err := r.state.positionsIn(segment, keyQuery(message.Key{Text: key}))
		if err != nil {
			return nil, err
		}
		for i := len(positions) - 1; i >= 0 && len(found) < limit; i-- {
			m, at, err := r.messageAt(positions[i])
			if err != nil && !isAbsence(err) {
				return nil, err
			}
			if err == nil && m.IsNamed(key) && wanted(m) {
				found = append(found, Sighting{Stored: at, Message: m.Head()})
			}
		}
	}
	slices.Reverse(found)
	return found, nil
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
			if isAbsence(err) {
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
		// Offsets can have gaps, so it looks further back until it has enough.
		for had, reach := len(latest), int64(limit); end > oldest && len(latest)-had < limit; reach *= 2 {
			from := max(oldest, end-reach)
			for offset := from; offset < end; offset += int64(len(entries)) {
				if offset, entries, err = s.Entries(queue, offset, int(min(end-offset, int64(limit))), entries); err != nil {
					return nil, err
				}
				for i, e := range entries[:max(0, min(int64(len(entries)), end-offset))] {
					latest = append(latest, Queued{Entry: e, Offset: offset + int64(i)})
				}
				if len(entries) == 0 {
					break
				}
			}
			end = from
		}
	}
	slices.SortFunc(latest, func(a, b Queued) int { return cmp.Compare(b.Position, a.Position) })
	return latest[:min(limit, len(latest))], nil
}
