package consumequeue

import (
	"cmp"
	"slices"
	"sort"
)

// Read returns up to limit consecutive entries of a queue, reusing buffer, and the offset of
// the first. That is offset itself unless offsets were skipped there. It may return fewer
// than there are, but returns none only at or past the end.
func (x *Index) Read(queue ID, offset int64, limit int, buffer []Entry) (int64, []Entry, error) {
	for {
		x.mu.RLock()
		open, sealed := x.open[queue], x.sealed
		x.mu.RUnlock()
		if offset >= open.first {
			return offset, open.read(offset, limit, buffer), nil
		}

		p, s, err := x.locate(sealed, queue, offset)
		switch {
		case err != nil:
			return 0, nil, err
		case p == nil:
			offset = open.first
		case p.runs != nil:
			offset = max(offset, s.first)
			return offset, p.runs[queue].read(offset, limit, buffer), nil
		default:
			offset = max(offset, s.first)
			entries, err := x.readEntries(p, s, queue, offset, limit, buffer)
			return offset, entries, err
		}
	}
}

// read needs no lock on a copy of a run, since entries are only ever appended.
func (r *run) read(offset int64, limit int, buffer []Entry) []Entry {
	rest := r.entries[min(offset, r.end())-r.first:]
	return append(buffer[:0], rest[:min(limit, len(rest))]...)
}

// locate returns the first part that has an entry of the queue at or after offset, or nil.
func (x *Index) locate(parts []*part, queue ID, offset int64) (*part, slot, error) {
	var failure error
	slotIn := func(p *part) slot {
		s, err := x.slot(p, queue)
		if err != nil {
			failure = err
		}
		return s
	}
	from := sort.Search(len(parts), func(i int) bool { return slotIn(parts[i]).end() > offset })
	for _, p := range parts[from:] {
		if s := slotIn(p); s.count > 0 || failure != nil {
			return p, s, failure
		}
	}
	return nil, slot{}, failure
}

// Search returns the first offset of a queue, from offset from on, whose entry satisfies
// reached, or the queue's end. reached must be false for some entries and then true for the rest.
func (x *Index) Search(queue ID, from int64, reached func(Entry) bool) (int64, error) {
	var buffer [1]Entry
	found := x.End(queue)
	for low, high := from, found; low < high; {
		middle := low + (high-low)/2
		offset, entries, err := x.Read(queue, middle, 1, buffer[:])
		switch {
		case err != nil:
			return 0, err
		case offset >= high:
			high = middle
		case slices.ContainsFunc(entries, reached):
			found, high = offset, middle
		default:
			low = offset + 1
		}
	}
	return found, nil
}

// At returns the entry of a queue that the record at a position put there, if there is one.
func (x *Index) At(queue ID, position int64) (offset int64, e Entry, found bool, err error) {
	x.mu.RLock()
	inMemory, sealed := x.open[queue], x.sealed
	x.mu.RUnlock()
	if i := sort.Search(len(sealed), func(i int) bool { return sealed[i].segment.End > position }); i < len(sealed) {
		switch p := sealed[i]; {
		case int(queue) >= p.queues:
			return 0, e, false, nil
		case p.runs == nil:
			return x.atInFile(p, queue, position)
		default:
			inMemory = p.runs[queue]
		}
	}
	i, found := slices.BinarySearchFunc(inMemory.entries, position, func(e Entry, position int64) int { return cmp.Compare(e.Position, position) })
	if found {
		e = inMemory.entries[i]
	}
	return inMemory.first + int64(i), e, found, nil
}

// atInFile guesses that the entries are spread evenly. Every third step halves the range, in case they are not.
func (x *Index) atInFile(p *part, queue ID, position int64) (offset int64, e Entry, found bool, err error) {
	s, err := x.slot(p, queue)
	low, high, from, to := s.first, s.end(), min(position, p.segment.Base), p.segment.End
	var buffer [1]Entry
	for step := 1; err == nil && low < high; step++ {
		if offset = low + (high-low)*(position-from)/(to-from); step%3 == 0 {
			offset = (low + high) / 2
		}
		switch _, err = x.readEntries(p, s, queue, offset, 1, buffer[:]); {
		case err != nil:
		case buffer[0].Position == position:
			return offset, buffer[0], true, nil
		case buffer[0].Position < position:
			low, from = offset+1, buffer[0].Position
		default:
			high, to = offset, buffer[0].Position
		}
	}
	return 0, e, false, err
}

// EndsBefore returns, by queue, the offset after the last entry of the segments before a position.
func (x *Index) EndsBefore(position int64) (ends []int64, err error) {
	x.mu.RLock()
	sealed := x.sealed
	x.mu.RUnlock()
	after := sort.Search(len(sealed), func(i int) bool { return sealed[i].segment.Base >= position })
	for queue := 0; after > 0 && queue < sealed[after-1].queues; queue++ {
		s, err := x.slot(sealed[after-1], ID(queue))
		if err != nil {
			return nil, err
		}
		ends = append(ends, s.end())
	}
	return ends, nil
}
