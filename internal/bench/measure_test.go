package bench

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var testPlan = Plan{WarmUp: time.Second, Window: time.Second, Windows: 3}

// paced completes one message after another. In second i of its run, each takes latencies[i].
func paced(latencies ...time.Duration) Load {
	return Load{Run: func(ctx context.Context, meter *Meter) error {
		began := time.Now()
		time.Sleep(time.Nanosecond) // Nothing then ends at the very edge of a window.
		for ctx.Err() == nil {
			latency := latencies[min(int(time.Since(began).Seconds()), len(latencies)-1)]
			meter.Record(1, latency)
			time.Sleep(latency)
		}
		return nil
	}}
}

func TestMeasureLeavesOutTheWarmUpAndTakesTheMedian(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		plan, began := testPlan, time.Now()
		plan.BrokerCPU = func() (time.Duration, error) { return time.Since(began) / 2, nil }
		load, verified := paced(20*ms, 2*ms, ms, 10*ms), int64(0)
		load.Verify = func(_ context.Context, counted int64) error {
			verified = counted
			return nil
		}
		result, err := load.Measure(t.Context(), plan)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []struct {
			name      string
			got, want float64
		}{
			{"rate", result.Rate(), 500},
			{"spread", result.Spread(), (1000 - 100) / 500.0},
			{"p50", float64(result.P50), float64(ms)},
			{"p99", float64(result.P99), float64(10 * ms)},
			{"CPU", float64(result.CPU), float64(1500 * ms / 1600)},
			{"messages", float64(result.Messages), 1650},
			{"verified", float64(verified), 1650},
		} {
			if math.Abs(c.got-c.want) > c.want/1000 {
				t.Errorf("%s is %v, want %v", c.name, c.got, c.want)
			}
		}
	})
}

func TestProgressGivesTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		load, began := paced(time.Millisecond), time.Now()
		load.Progress = func(context.Context) (int64, error) { return int64(7 * time.Since(began).Seconds()), nil }
		if result, err := load.Measure(t.Context(), testPlan); err != nil || result.Rate() != 7 {
			t.Errorf("got %+v, %v; want 7 a second", result, err)
		}
	})
}

func TestMeasureFails(t *testing.T) {
	unverified := paced(time.Millisecond)
	unverified.Verify = func(context.Context, int64) error { return errors.New("a message is missing") }
	for want, load := range map[string]Load{
		"a message is missing": unverified,
		"the load broke":       {Run: func(context.Context, *Meter) error { return errors.New("the load broke") }},
		"no message has got":   {Run: func(context.Context, *Meter) error { return nil }},
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := load.Measure(t.Context(), testPlan); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}
