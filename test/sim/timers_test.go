package sim

import (
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
)

const maxDelayMillis = 30_000

// sentTimer is a delayed message that was acknowledged.
type sentTimer struct {
	id  string
	ref record.TimerRef
	// inDoubt is set while a cancellation may have been stored without its sender knowing.
	inDoubt, cancelled bool
}

func (w *world) delay(id string, m *record.Message) {
	m.Due = w.now.UnixMilli() + w.random.Int64N(maxDelayMillis)
	w.due[id] = m.Due
}

func (w *world) sendTimer() {
	id, m := w.newMessage()
	w.delay(id, m)
	w.history.Send(id, m.Body)
	w.submit(m, func(o state.Outcome) {
		w.timers = append(w.timers, &sentTimer{id: id, ref: record.TimerRef{Due: o.Due, ID: o.Position}})
	})
}

func (w *world) cancelTimer() {
	if len(w.timers) == 0 {
		return
	}
	t := w.timers[max(0, len(w.timers)-1-w.random.IntN(20))]
	wasInDoubt := t.inDoubt
	t.inDoubt = true
	w.submit(&record.Cancel{TimerRef: t.ref}, func(o state.Outcome) {
		if t.inDoubt = wasInDoubt; !o.Missed || o.NotYetDue {
			t.cancelled = true
			w.history.Refuse(t.id)
		}
	})
}

// fireTimers does not wait for its records to be applied, so it often fires the same timers again.
func (w *world) fireTimers() {
	records, _, err := w.replica.State().NewReader().AppendFires(nil, w.now.UnixMilli(), w.random.IntN(4) > 0)
	w.must(err)
	w.replica.Submit(records, replica.Prompt, nil)
}

func (w *world) checkTimersArrived(present map[string]bool) {
	for _, t := range w.timers {
		if !present[t.id] && !t.cancelled && !t.inDoubt {
			w.t.Fatalf("the timer %s was neither cancelled nor fired", t.id)
		}
	}
}
