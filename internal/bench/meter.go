package bench

import (
	"sync"
	"sync/atomic"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
)

// longestLatency is the top of the histogram. Anything slower is recorded as this.
const longestLatency = time.Minute

// Meter counts and times what a load completes. It is safe for concurrent use.
type Meter struct {
	mu        sync.Mutex
	refusals  int64
	latencies *hdrhistogram.Histogram // in nanoseconds
	messages  atomic.Int64
	early     atomic.Int64
}

func newMeter() *Meter {
	const significantDigits = 3
	return &Meter{latencies: hdrhistogram.New(1, int64(longestLatency), significantDigits)}
}

// Record notes one operation that took latency and completed some messages.
func (m *Meter) Record(messages int, latency time.Duration) {
	m.Count(messages)
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.latencies.RecordValue(int64(min(latency, longestLatency))) // Fails only out of range.
}

// Arrived notes a message that was due at a certain time. Its latency is how far it is off, either way.
func (m *Meter) Arrived(lateness time.Duration) {
	if lateness < 0 {
		m.early.Add(1)
	}
	m.Record(1, lateness.Abs())
}

// Count notes messages that have no latency to speak of.
func (m *Meter) Count(messages int) { m.messages.Add(int64(messages)) }

// Refused notes a request that the broker turned away as busy.
func (m *Meter) Refused() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals++
}

func (m *Meter) totals() (messages, refusals int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.messages.Load(), m.refusals
}

func (m *Meter) forgetLatencies() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latencies.Reset()
}

func (m *Meter) percentile(percent float64) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Duration(m.latencies.ValueAtPercentile(percent))
}
