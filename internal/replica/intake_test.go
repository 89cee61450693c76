package replica

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/escrowmq/escrowmq/internal/record"
)

func TestDecisionsFindRoomWhenOtherWritesWaitAndAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, write := newIntake(), record.Append(nil, &record.Decision{Half: 1})
		in.admit(true)
		for len(in.gathering.data) < maxBatchBytes {
			if err := in.add(write, Prompt, false, nil); err != nil {
				t.Fatal(err)
			}
		}
		waited := make(chan error, 1)
		go func() { waited <- in.add(write, Prompt, false, nil) }()
		synctest.Wait()
		if err := in.add(write, Prompt, true, nil); err != nil || len(waited) > 0 {
			t.Fatalf("a decision got %v, and %d other writes did not wait", err, len(waited))
		}
		for range patienceTicks {
			in.age()
		}
		if other, decision := <-waited, in.add(write, Lazy, true, nil); !errors.Is(other, ErrStalled) || decision != nil {
			t.Fatalf("in a stall, a decision got %v and another write %v", decision, other)
		}
	})
}
