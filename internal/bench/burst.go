package bench

import (
	"context"
	"fmt"
	"time"
)

// A burst may last milliseconds or many seconds. Readings are close together at first, and further
// apart the longer it has gone on, so that they take little from a slow broker.
const (
	shortestBurstPause = 2 * time.Millisecond
	burstPauseDivisor  = 50
)

// burst follows a count from start until it reaches end. It cuts the way into equal parts, of which
// the first is the warm-up and the others are the plan's windows. Parts that pass between two
// readings become one, and if all of them do, that one is the result.
func (o observer) burst(ctx context.Context, start reading, end int64) (Result, error) {
	parts := int64(o.plan.Windows + 1)
	partOf := func(r reading) int64 { return (r.messages - start.messages) * parts / (end - start.messages) }

	edges := []reading{start}
	for grew := start; grew.messages < end; {
		r, err := o.readAfter(ctx, max(time.Since(edges[0].at)/burstPauseDivisor, shortestBurstPause))
		switch {
		case err != nil:
			return Result{}, err
		case r.messages > grew.messages:
			grew = r
		case r.at.Sub(grew.at) > Patience:
			return Result{}, fmt.Errorf("%d messages are still missing, and none has come for %v", end-r.messages, Patience)
		case r.messages == start.messages:
			edges[0] = r // It has not begun.
		}
		if partOf(r) > partOf(edges[len(edges)-1]) {
			edges = append(edges, r)
		}
	}
	if len(edges) > 2 {
		edges = edges[1:]
	}

	result := Result{CPU: edges[len(edges)-1].cpuSince(edges[0])}
	for i, edge := range edges[1:] {
		result.Rates = append(result.Rates, edge.rateSince(edges[i]))
	}
	return result, nil
}
