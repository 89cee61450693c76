package bench

import (
	"context"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// watchBurst measures a count that should reach 4,000, and is given as a function of the seconds passed.
func watchBurst(t *testing.T, count func(seconds float64) float64) (Result, error) {
	began := time.Now()
	progress := func(context.Context) (int64, error) { return int64(min(count(time.Since(began).Seconds()), 4000)), nil }
	return observer{plan: testPlan, load: Load{Progress: progress}}.burst(t.Context(), reading{at: began}, 4000)
}

func TestBurstLeavesOutTheWaitAndTheWarmUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Nothing for 3 s, 100 a second for 10 s, and then 500 a second.
		result, err := watchBurst(t, func(s float64) float64 { return max(0, 100*(s-3), 1000+500*(s-13)) })
		if err != nil || len(result.Rates) != testPlan.Windows || math.Abs(result.Rate()-500) > 5 {
			t.Errorf("got %+v, %v; want 500 a second", result, err)
		}
	})
}

func TestBurstBetweenTwoReadingsIsOneWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result, err := watchBurst(t, func(s float64) float64 { return 4000 * math.Floor(s) })
		if err != nil || len(result.Rates) != 1 || result.Rate() != 4000/shortestBurstPause.Seconds() {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestBurstThatFallsShortFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := watchBurst(t, func(float64) float64 { return 3998 }); err == nil || !strings.Contains(err.Error(), "2 messages are still") {
			t.Errorf("got %v", err)
		}
	})
}
