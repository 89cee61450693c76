package history

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func at(offset int64) Place { return Place{Queue: Queue{Topic: "orders"}, Offset: offset} }

func entry(id string, offset int64) Entry { return Entry{ID: id, Place: at(offset), Body: []byte(id)} }

// story has a message in each state, whose id and body name that state.
func story() *History {
	h := new(History)
	for _, id := range []string{"acknowledged", "unanswered", "refused"} {
		h.Send(id, []byte(id))
	}
	h.Acknowledge("acknowledged", at(0))
	h.Refuse("refused")
	for _, id := range []string{"open", "rolled-back", "committed", "commit-acknowledged"} {
		h.SendHalf(id, []byte(id))
	}
	h.RollBack("rolled-back")
	h.Commit("committed")
	h.Commit("commit-acknowledged")
	h.AcknowledgeCommit("commit-acknowledged")
	return h
}

func TestCheck(t *testing.T) {
	required := []Entry{entry("acknowledged", 0), entry("commit-acknowledged", 1)}
	plus := func(more ...Entry) []Entry { return slices.Concat(required, more) }
	altered := Entry{ID: "unanswered", Place: at(2), Body: []byte("something else")}
	elsewhere := Entry{ID: "unanswered", Place: Place{Queue: Queue{Topic: "orders", ID: 1}}, Body: []byte("unanswered")}

	tests := map[string]struct {
		contents, observed []Entry
		settled            bool
		want               string
	}{
		"only what is required":       {contents: required},
		"all that is allowed":         {contents: plus(entry("unanswered", 2), entry("committed", 3)), settled: true},
		"a gap in the offsets":        {contents: plus(entry("unanswered", 9))},
		"one offset in two queues":    {contents: plus(elsewhere)},
		"an acknowledged send gone":   {contents: required[1:], want: "lost acknowledged"},
		"an acknowledged commit gone": {contents: required[:1], want: "lost commit-acknowledged"},
		"a commit never delivered":    {contents: required, settled: true, want: "undelivered committed"},
		"a commit delivered twice":    {contents: plus(entry("committed", 2), entry("committed", 3)), want: "duplicated committed"},
		"a rollback delivered":        {contents: plus(entry("rolled-back", 2)), want: "leaked rolled-back"},
		"an open half delivered":      {contents: plus(entry("open", 2)), want: "leaked open"},
		"a message from nowhere":      {contents: plus(entry("stranger", 2)), want: "invented stranger"},
		"a refused message stored":    {contents: plus(entry("refused", 2)), want: "invented refused"},
		"a changed body":              {contents: plus(altered), want: "altered unanswered"},
		"an offset given out twice":   {contents: plus(entry("unanswered", 1)), want: "disordered unanswered"},
		"a receipt that is wrong": {
			contents: []Entry{entry("commit-acknowledged", 0), entry("acknowledged", 1)}, want: "moved acknowledged",
		},
		"read, then gone": {observed: []Entry{entry("unanswered", 2)}, contents: required, want: "lost unanswered"},
		"read, then elsewhere": {
			observed: []Entry{entry("unanswered", 2)}, contents: plus(elsewhere), want: "moved unanswered",
		},
		"read with a changed body": {
			observed: []Entry{altered}, contents: plus(entry("unanswered", 2)), want: "altered unanswered",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			h := story()
			for _, e := range test.observed {
				h.Observe(e)
			}
			check := h.Check
			if test.settled {
				check = h.CheckSettled
			}
			violations, _ := errors.AsType[Violations](check(test.contents))
			var got []string
			for _, v := range violations {
				got = append(got, string(v.Kind)+" "+v.ID)
			}
			if strings.Join(got, ", ") != test.want {
				t.Errorf("found %q, want %q", got, test.want)
			}
		})
	}
}

func TestOutcomesAndCounts(t *testing.T) {
	h := story()
	h.Commit("committed")
	for id, want := range map[string]Outcome{"open": Undecided, "committed": Committed, "rolled-back": RolledBack} {
		if got := h.Outcome(id); got != want {
			t.Errorf("the outcome of %s is %v, want %v", id, got, want)
		}
	}
	if got, want := h.Counts(), (Counts{Attempted: 7, Acknowledged: 1, Committed: 2, RolledBack: 1}); got != want {
		t.Errorf("the counts are %+v, want %+v", got, want)
	}
}

func TestACallerThatContradictsItselfPanics(t *testing.T) {
	for name, misuse := range map[string]func(*History){
		"an id used twice":          func(h *History) { h.Send("open", nil) },
		"a receipt with no send":    func(h *History) { h.Acknowledge("stranger", at(5)) },
		"a commit after a rollback": func(h *History) { h.Commit("rolled-back") },
		"a commit of a plain send":  func(h *History) { h.Commit("unanswered") },
		"a receipt before a commit": func(h *History) { h.AcknowledgeCommit("open") },
		"a refusal after a receipt": func(h *History) { h.Refuse("acknowledged") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was accepted")
				}
			}()
			misuse(story())
		})
	}
}

func TestAnAcknowledgedTimerIsOwedOnceAllHasSettled(t *testing.T) {
	h := new(History)
	h.Send("timer", []byte("timer"))
	h.AcknowledgeTimer("timer")
	if err := errors.Join(h.Check(nil), h.CheckSettled([]Entry{entry("timer", 0)})); err != nil {
		t.Fatal(err)
	}
	if h.CheckSettled(nil) == nil {
		t.Fatal("a timer that never fired went unnoticed")
	}
}
