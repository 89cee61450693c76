package history

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
)

// Check compares the history with everything that the queues hold, and returns Violations or nil.
// Each queue's entries must be in the order read, and have been read after the last
// acknowledgement or observation. A commit that the broker has not acknowledged may be missing.
func (h *History) Check(contents []Entry) error { return h.check(contents, false) }

// CheckSettled is Check for when every open transaction has been asked about and answered and every
// timer has fired, so that every committed message and every acknowledged timer must be in its queue.
func (h *History) CheckSettled(contents []Entry) error { return h.check(contents, true) }

func (h *History) check(contents []Entry, settled bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := checker{attempts: h.attempts, places: map[string]Place{}, lastOffsets: map[Queue]int64{}}
	for _, e := range contents {
		c.checkEntry(e)
	}
	for _, claim := range h.claims {
		c.checkClaim(claim)
	}
	c.checkMissing(settled)

	if len(c.found) == 0 {
		return nil
	}
	slices.SortFunc(c.found, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Detail, b.Detail))
	})
	return slices.CompactFunc(c.found, func(a, b Violation) bool { return a.Kind == b.Kind && a.ID == b.ID })
}

type checker struct {
	attempts    map[string]*attempt
	places      map[string]Place // where each message first appears in the queues
	lastOffsets map[Queue]int64
	found       Violations
}

func (c *checker) report(kind Kind, id, format string, args ...any) {
	c.found = append(c.found, Violation{Kind: kind, ID: id, Detail: fmt.Sprintf(format, args...)})
}

func (c *checker) checkEntry(e Entry) {
	// Gaps are allowed: a repair skips the offsets that it may have lost.
	if last, ok := c.lastOffsets[e.Place.Queue]; ok && e.Place.Offset <= last {
		c.report(Disordered, e.ID, "at %v, after offset %d", e.Place, last)
	}
	c.lastOffsets[e.Place.Queue] = e.Place.Offset

	if first, ok := c.places[e.ID]; ok {
		c.report(Duplicated, e.ID, "at %v and at %v", first, e.Place)
	} else {
		c.places[e.ID] = e.Place
	}
	c.checkVisible(claim{e.ID, e.Place, crc32.ChecksumIEEE(e.Body)})
}

// checkVisible asks whether a reader may be given such a message at all.
func (c *checker) checkVisible(seen claim) {
	switch a := c.attempts[seen.id]; {
	case a == nil:
		c.report(Invented, seen.id, "at %v, but never sent", seen.place)
	case a.refused:
		c.report(Invented, seen.id, "at %v, but refused", seen.place)
	case a.outcome == RolledBack:
		c.report(Leaked, seen.id, "at %v, but rolled back", seen.place)
	case a.half && a.outcome == Undecided:
		c.report(Leaked, seen.id, "at %v, but not committed", seen.place)
	case a.bodySum != seen.bodySum:
		c.report(Altered, seen.id, "at %v, with a body that was not sent", seen.place)
	}
}

func (c *checker) checkClaim(claimed claim) {
	c.checkVisible(claimed)
	if place, ok := c.places[claimed.id]; !ok {
		c.report(Lost, claimed.id, "was at %v", claimed.place)
	} else if place != claimed.place {
		c.report(Moved, claimed.id, "was at %v, and is at %v", claimed.place, place)
	}
}

func (c *checker) checkMissing(settled bool) {
	for id, a := range c.attempts {
		if _, present := c.places[id]; present || a.outcome != Committed {
			continue
		}
		if a.durable {
			c.report(Lost, id, "its commit was acknowledged")
		} else if settled {
			c.report(Undelivered, id, "committed, but in no queue")
		}
	}
}
