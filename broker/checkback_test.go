package broker

import (
	"testing"
	"unique"

	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

func TestADecisionThatEndsACheckPromptsTheNext(t *testing.T) {
	c := checks{nudge: make(nudge, 1), schedule: txn.NewSchedule(txn.Policy{IntervalMillis: 1000, MaxChecks: 1})}
	c.schedule.Joined("shop", 1)
	c.follow([]state.HalfChange{{ID: 7, Half: txn.Half{Group: unique.Make("shop")}}})
	if due, _ := c.schedule.Due(1); len(due) != 1 || len(c.nudge) != 0 {
		t.Fatalf("%v are due, with %d prompts", due, len(c.nudge))
	}
	if c.follow([]state.HalfChange{{ID: 7, Settled: true}}); len(c.nudge) != 1 {
		t.Error("the next check waits for a tick")
	}
}
