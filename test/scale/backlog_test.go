package scale

import (
	"testing"
	"time"
)

func TestABacklogOfTwentyMillionReadCold(t *testing.T) {
	const backlog, early = 20_000_000, 2_000_000
	s := newScene(t, nil)
	s.createTopics("backlog", "live")
	s.sendMany(early, series("backlog", 0))
	heapEarly := s.heapMiB()
	alone := s.sendMany(backlog-early, series("backlog", early))
	heapFull := s.heapMiB()

	s.evict()
	var reading time.Duration
	beside := s.sendDuring(func() {
		began := time.Now()
		s.wantEachOnce(backlog, "backlog")
		reading = time.Since(began)
	}, backlog, series("live", 0))
	heapRead := s.heapMiB()
	s.wantEachOnce(beside.count, "live")

	share := beside.rate() / alone.rate()
	report(t, share >= 0.7, "70%", "producers send %.0f messages a second, %.0f%% of their %.0f, while %.0f are read",
		beside.rate(), 100*share, alone.rate(), backlog/reading.Seconds())
	// The open segment's indexes come and go, and are what the allowance is for.
	require(t, max(heapFull, heapRead) < heapEarly+64, "64 MiB of growth",
		"%.0f MiB of heap at 2 million, %.0f at 20 million and %.0f once they are read", heapEarly, heapFull, heapRead)
}
