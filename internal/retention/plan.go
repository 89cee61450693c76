// Package retention decides where the log may be cut. It does no I/O.
//
// A segment is wanted gone when it is too old, when the log is too large, or when the disk is short.
// It goes unless a consumer group has yet to read something in it. A short disk alone never takes
// what nobody has read.
package retention

import (
	"cmp"
	"slices"
	"time"
)

// Policy is the operator's part of the decision.
type Policy struct {
	MaxAge        time.Duration
	MaxBytes      int64 // 0 for no limit
	DiscardUnread bool
}

// Segment is one of the log's segments.
type Segment struct {
	Base, End int64
	Newest    time.Time // when it was last written to
	// FirstEntry is when it first put a message in a queue, or zero.
	FirstEntry time.Time
	// HeldBytes is how much of it must be carried forward before it goes.
	HeldBytes int64
}

// Claim is the first thing that a group has yet to read in a topic.
// With no group, it is the oldest message of a topic that nobody reads.
type Claim struct {
	Group, Topic string
	Position     int64
}

// Situation is the rest of it.
type Situation struct {
	Now      time.Time
	Segments []Segment // oldest first; the last is open
	// Claims is called only if something is wanted gone, since it reads the indexes.
	Claims     func() ([]Claim, error)
	ShortBytes int64 // how much more free space is wanted, or 0
	RoomBytes  int64 // how much may be carried forward
}

// Plan is what to do.
type Plan struct {
	// Seal asks for a new segment, so that the open one can go next time.
	Seal bool
	// Cut is how many segments go now.
	Cut int
	// Holders are the claims that keep more from going, oldest first.
	Holders []Claim
}

// Decide makes a Plan.
func Decide(policy Policy, s Situation) (plan Plan, err error) {
	open, deadline := len(s.Segments)-1, s.Now.Add(-policy.MaxAge)
	aged := slices.IndexFunc(s.Segments[:open], func(g Segment) bool { return g.Newest.After(deadline) })
	if aged < 0 {
		aged = open
	}
	expired := aged
	if policy.MaxBytes > 0 {
		expired = max(aged, s.toFree(s.bytes()-policy.MaxBytes))
	}
	wanted := max(expired, s.toFree(s.ShortBytes))

	hasEntries := !s.Segments[open].FirstEntry.IsZero()
	plan.Seal = hasEntries && !s.Segments[open].FirstEntry.After(deadline)
	if wanted == 0 {
		return plan, nil
	}

	allowed := wanted
	if !policy.DiscardUnread {
		if allowed, plan.Holders, err = s.respectClaims(expired, wanted); err != nil {
			return Plan{}, err
		}
	}
	plan.Seal = plan.Seal || hasEntries && wanted > open && allowed >= open
	plan.Cut = s.affordable(min(allowed, open), aged)
	return plan, nil
}

func (s Situation) bytes() (total int64) {
	for _, g := range s.Segments {
		total += g.End - g.Base
	}
	return total
}

// toFree returns how many segments must go to free that many bytes, or all of them if that is not enough.
func (s Situation) toFree(bytes int64) (count int) {
	for ; bytes > 0 && count < len(s.Segments); count++ {
		g := s.Segments[count]
		bytes -= g.End - g.Base - g.HeldBytes
	}
	return count
}

func (s Situation) respectClaims(expired, wanted int) (allowed int, holders []Claim, err error) {
	claims, err := s.Claims()
	allowed = wanted
	for _, claim := range claims {
		before := slices.IndexFunc(s.Segments, func(g Segment) bool { return claim.Position < g.End })
		if before < 0 { // It arrived after the segments were looked at.
			continue
		}
		if claim.Group == "" {
			before = max(before, expired)
		}
		if before < wanted {
			allowed, holders = min(allowed, before), append(holders, claim)
		}
	}
	slices.SortFunc(holders, func(a, b Claim) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Group, b.Group))
	})
	return allowed, holders, err
}

// affordable returns the longest cut of up to count segments whose held messages there is room to
// carry forward. A cut for space must also gain some: otherwise held messages would be copied for ever.
func (s Situation) affordable(count, aged int) (cut int) {
	var size, held int64
	for i, g := range s.Segments[:count] {
		size, held = size+g.End-g.Base, held+g.HeldBytes
		if held <= s.RoomBytes && (i < aged || held <= size/2) {
			cut = i + 1
		}
	}
	return cut
}
