package scale

import (
	"fmt"
	"testing"

	"github.com/escrowmq/escrowmq/client"
)

func TestTenThousandQueuesAllWritten(t *testing.T) {
	const rounds, perRound = 7, 400_000
	s, many := newScene(t, nil), make([]string, 10_000/queuesPerTopic+1) // An odd number, so that taking turns reaches every queue.
	for i := range many {
		many[i] = fmt.Sprint("topic-", i)
	}
	s.createTopics("few")
	s.createTopics(many...)

	var onFew, onMany, heap float64
	for round := range rounds { // They take turns, so that both meet the same disk.
		first := round * perRound
		few := s.sendMany(perRound, series("few", first))
		all := s.sendMany(perRound, func(i int) client.Message { return numbered(many[i%len(many)], first+i, 256) })
		if round > 0 { // The first fetches the routes.
			onFew, onMany = onFew+few.rate()/(rounds-1), onMany+all.rate()/(rounds-1)
		}
		heap = max(heap, s.metric(liveHeap)/mebibyte)
	}
	for i := range len(many) * queuesPerTopic {
		if s.MaxOffset(many[i/queuesPerTopic], int32(i%queuesPerTopic)) == 0 {
			t.Fatalf("queue %d was not written", i)
		}
	}
	files := s.metric(openFiles)
	s.wantEachOnce(rounds*perRound, "few")
	s.wantEachOnce(rounds*perRound, many...)
	files = max(files, s.metric(openFiles))

	report(t, onMany >= 0.8*onFew, "80%", "%.0f messages a second on 10,000 queues, %.0f%% of the %.0f on 8", onMany, 100*onMany/onFew, onFew)
	require(t, heap < 200, "200 MiB", "%.0f MiB of heap", heap)
	require(t, files < 300, "300", "%.0f open files", files)
}
