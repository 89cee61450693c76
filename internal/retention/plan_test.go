package retention

import (
	"math"
	"reflect"
	"testing"
	"time"
)

// Five segments of 100 bytes, written at hours 0 to 4. The last is open.
func situation(hour int, claims ...Claim) Situation {
	at := func(hour int) time.Time { return time.Unix(1_800_000_000, 0).Add(time.Duration(hour) * time.Hour) }
	s := Situation{Now: at(hour), RoomBytes: math.MaxInt64, Claims: func() ([]Claim, error) { return claims, nil }}
	for i := range 5 {
		s.Segments = append(s.Segments, Segment{Base: int64(i) * 100, End: int64(i+1) * 100, Newest: at(i), FirstEntry: at(i)})
	}
	return s
}

func with(s Situation, change func(*Situation)) Situation {
	change(&s)
	return s
}

func TestDecide(t *testing.T) {
	var (
		byAge    = Policy{MaxAge: 10 * time.Hour}
		bySize   = Policy{MaxAge: 10 * time.Hour, MaxBytes: 250}
		discards = Policy{MaxAge: 10 * time.Hour, DiscardUnread: true}
		slow     = Claim{Group: "slow", Topic: "t", Position: 150}
		unread   = Claim{Topic: "u", Position: 50}
		short    = func(bytes int64) func(*Situation) { return func(s *Situation) { s.ShortBytes = bytes } }
		allHeld  = func(s *Situation) {
			for i := range s.Segments {
				s.Segments[i].HeldBytes = 90
			}
		}
	)
	for name, c := range map[string]struct {
		policy Policy
		Situation
		want Plan
	}{
		"nothing is old enough":                  {byAge, situation(9, slow), Plan{}},
		"the old segments go":                    {byAge, situation(12), Plan{Cut: 3}},
		"a quiet open segment is sealed":         {byAge, situation(14), Plan{Cut: 4, Seal: true}},
		"a group holds what it has not read":     {byAge, situation(12, slow), Plan{Cut: 1, Holders: []Claim{slow}}},
		"unless discarding is asked for":         {discards, situation(12, slow), Plan{Cut: 3}},
		"a topic with no group expires":          {byAge, situation(12, unread), Plan{Cut: 3}},
		"a large log is cut to size":             {bySize, situation(5, unread), Plan{Cut: 3}},
		"a group holds that too":                 {bySize, situation(5, slow), Plan{Cut: 1, Holders: []Claim{slow}}},
		"a short disk takes just enough":         {byAge, with(situation(5), short(101)), Plan{Cut: 2}},
		"and the open segment if it must":        {byAge, with(situation(5), short(450)), Plan{Cut: 4, Seal: true}},
		"but never what nobody has read":         {byAge, with(situation(5, slow, unread), short(450)), Plan{Holders: []Claim{unread, slow}}},
		"held messages are carried when old":     {byAge, with(situation(12), allHeld), Plan{Cut: 3}},
		"but not round and round to gain space":  {byAge, with(with(situation(5), allHeld), short(20)), Plan{}},
		"nor further than there is room to copy": {byAge, with(with(situation(12), allHeld), func(s *Situation) { s.RoomBytes = 200 }), Plan{Cut: 2}},
	} {
		if got, err := Decide(c.policy, c.Situation); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}
