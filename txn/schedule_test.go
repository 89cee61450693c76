package txn

import (
	"slices"
	"testing"
	"unique"

	"pgregory.net/rapid"
)

const interval = 30

var policy = Policy{IntervalMillis: interval, MaxChecks: 3}

// scheduleOf tracks that many halves of one sender, all due at time 6.
func scheduleOf(halves int64, sender ProducerID, connected ...ProducerID) *Schedule {
	s := NewSchedule(policy)
	for _, id := range connected {
		s.Joined("g", id)
	}
	for id := range halves {
		s.Track(id, Half{Group: unique.Make("g"), CheckAt: 6})
		s.SetSender(id, sender)
	}
	return s
}

func wantAsked(t *testing.T, s *Schedule, now int64, want ...ProducerID) (parked []int64) {
	t.Helper()
	checks, parked := s.Due(now)
	var got []ProducerID
	for _, check := range checks {
		got = append(got, check.Producer)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("at %d, asked %v; want %v", now, got, want)
	}
	return parked
}

func TestTheSenderIsAskedForAsLongAsItAnswers(t *testing.T) {
	s := scheduleOf(1, 2, 1, 2, 3)
	wantAsked(t, s, 5)
	wantAsked(t, s, 6, 2)
	s.Answered(0, 7)
	wantAsked(t, s, 5+interval)
	wantAsked(t, s, 6+interval, 2)
}

func TestSilenceRotates(t *testing.T) {
	s := scheduleOf(1, 2, 1, 2, 3)
	for i, want := range []ProducerID{2, 3, 1} {
		wantAsked(t, s, 6+int64(i)*interval, want)
	}
}

func TestAbsenceCountsForNothing(t *testing.T) {
	s := scheduleOf(1, 1)
	for i := range int64(100) {
		if parked := wantAsked(t, s, i*interval); parked != nil {
			t.Fatal("parked without a check")
		}
	}
	s.Joined("other", 8)
	s.Joined("g", 9)
	if checks, _ := s.Due(100 * interval); !slices.Equal(checks, []Check{{Half: 0, Producer: 9, Count: 1}}) {
		t.Fatalf("got %v", checks)
	}
}

func TestACheckInFlightMovesOnWhenItsProducerLeaves(t *testing.T) {
	s := scheduleOf(1, 1, 1, 2)
	wantAsked(t, s, 6, 1)
	s.Left("g", 1)
	wantAsked(t, s, 7, 2)
}

func TestAParkedHalfIsStillAskedAboutSlowly(t *testing.T) {
	s := scheduleOf(1, 1, 1)
	for i := range int64(3) {
		wantAsked(t, s, 6+i*interval, 1)
	}
	if parked := wantAsked(t, s, 6+3*interval); !slices.Equal(parked, []int64{0}) {
		t.Fatalf("parked %v", parked)
	}
	for i := int64(1); i < 4; i++ {
		next := 6 + (2+i*ParkedSlowdown)*interval
		wantAsked(t, s, next-1)
		if parked := wantAsked(t, s, next, 1); parked != nil {
			t.Fatal("parked twice")
		}
	}
}

func TestChecksInFlightAreCapped(t *testing.T) {
	s := scheduleOf(1000, 1, 1, 2)
	checks, _ := s.Due(6)
	if len(checks) != MaxChecksInFlight {
		t.Fatalf("%d checks", len(checks))
	}
	wantAsked(t, s, 7)
	s.Answered(checks[0].Half, 8)
	if !s.Forget(checks[1].Half) || s.Forget(checks[1].Half) {
		t.Error("settling a half that is being asked about must make room, and once")
	}
	wantAsked(t, s, 8, 1, 1)
}

func TestTheLineBehindASilentProducerMovesOn(t *testing.T) {
	s := scheduleOf(1000, 1, 1, 2)
	s.Due(6)
	for asked := 0; asked < 1000; {
		checks, _ := s.Due(6 + interval)
		if len(checks) == 0 {
			t.Fatalf("only %d halves were asked about", asked)
		}
		for _, check := range checks {
			if asked++; check.Producer != 2 {
				t.Fatalf("got %v", check)
			}
			s.Forget(check.Half)
		}
	}
}

func TestNoHalfIsEverDropped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var now int64
		s, open, connected := NewSchedule(policy), map[int64]bool{}, map[ProducerID]bool{}
		half := func(t *rapid.T) int64 { return rapid.Int64Range(0, 5).Draw(t, "half") }
		producer := func(t *rapid.T) ProducerID { return ProducerID(rapid.IntRange(1, 3).Draw(t, "producer")) }
		due := func(t *rapid.T) []Check {
			checks, _ := s.Due(now)
			for _, check := range checks {
				if !open[check.Half] || !connected[check.Producer] {
					t.Fatalf("%v is for a settled half or an absent producer", check)
				}
			}
			return checks
		}
		t.Repeat(map[string]func(*rapid.T){
			"track": func(t *rapid.T) {
				id := half(t)
				open[id] = true
				s.Track(id, Half{Group: unique.Make("g"), CheckAt: now + 6})
				s.SetSender(id, producer(t))
			},
			"forget": func(t *rapid.T) { id := half(t); delete(open, id); s.Forget(id) },
			"answer": func(t *rapid.T) { s.Answered(half(t), now) },
			"join":   func(t *rapid.T) { id := producer(t); connected[id] = true; s.Joined("g", id) },
			"leave":  func(t *rapid.T) { id := producer(t); delete(connected, id); s.Left("g", id) },
			"wait":   func(t *rapid.T) { now += rapid.Int64Range(0, 2*interval).Draw(t, "time"); due(t) },
		})
		connected[9], now = true, now+ParkedSlowdown*interval
		s.Joined("g", 9)
		if checks := due(t); len(checks) != len(open) {
			t.Fatalf("%v are open, but the checks are %v", open, checks)
		}
	})
}
