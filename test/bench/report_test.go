package main

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/bench"
)

func TestLoadTableComparesWithTheTargets(t *testing.T) {
	sends, pulls := &row{name: "Sends", workload: bench.Sends, targets: targets{rocketMQ: {rate: 5, cpu: 2, p99: 1}}}, &row{name: "Pulls", workload: bench.Pulls}
	figures := func(rate float64, latency, cpu time.Duration) outcome {
		return outcome{bench.Result{Rates: []float64{rate}, P50: latency, P99: 2 * latency, CPU: cpu}, 100 << 20}
	}
	fast, slow := figures(6000, time.Millisecond, 10*time.Microsecond), figures(1000, 3*time.Millisecond, 15*time.Microsecond)
	got := loadTable([]*row{sends, pulls}, []*trial{
		{system: escrowMQ, outcomes: map[*row]outcome{sends: fast}},
		{system: rocketMQ, outcomes: map[*row]outcome{sends: slow, pulls: slow}},
	}).String()

	const want = `
| Load  | System   |      Messages/s | Spread |     p50 |             p99 |              CPU |  Memory |
| ----- | -------- | --------------: | -----: | ------: | --------------: | ---------------: | ------: |
| Sends | EscrowMQ |           6,000 |     0% | 1.00 ms |         2.00 ms |          10.0 µs | 100 MiB |
|       | RocketMQ |           1,000 |     0% | 3.00 ms |         6.00 ms |          15.0 µs | 100 MiB |
|       | Ratio    | 6.0x (meets 5x) |        |    3.0x | 3.0x (meets 1x) | 1.5x (misses 2x) |    1.0x |
| Pulls | EscrowMQ |          failed |        |         |                 |                  |         |
|       | RocketMQ |           1,000 |     0% | 3.00 ms |         6.00 ms |          15.0 µs | 100 MiB |
`
	if "\n"+got != want {
		t.Errorf("got:\n%swant:%s", got, want)
	}
}
