package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Span is the offsets of one queue from First up to, but not including, End.
type Span struct{ First, End int64 }

// Len returns how many messages s covers.
func (s Span) Len() int64 { return s.End - s.First }

// Backlog sends whatever the queues lack of Options.BacklogMiB, and returns where the
// newest that much lies in each.
func (t *Topic) Backlog(ctx context.Context) ([]Span, error) {
	firsts, firstsErr := t.offsets(ctx, protocol.MinOffset)
	ends, endsErr := t.offsets(ctx, protocol.MaxOffset)
	if err := errors.Join(firstsErr, endsErr); err != nil {
		return nil, err
	}
	spans, lacking := make([]Span, t.Queues), make([]atomic.Int64, t.Queues)
	for queue := range spans {
		end := max(ends[queue], firsts[queue]+t.backlogPerQueue())
		spans[queue] = Span{First: end - t.backlogPerQueue(), End: end}
		lacking[queue].Store(end - ends[queue])
	}
	before, err := t.enqueued(ctx)
	if err != nil {
		return nil, err
	}
	sent, _, err := t.fill(ctx, lacking, newSource(t, 0, ""))
	if err != nil {
		return nil, err
	}
	return spans, t.awaitGrowth(ctx, before, sent)
}

// visitBacklog is Backlog, and then reads it once.
func (t *Topic) visitBacklog(ctx context.Context, visit func(*message.Message)) error {
	backlog, err := t.Backlog(ctx)
	for queue := 0; queue < len(backlog) && err == nil; queue++ {
		p := newPuller(t.everything(), queue, backlog[queue], 0)
		p.visit = func(m *message.Message) error {
			visit(m)
			return nil
		}
		err = p.readOnce(ctx, t.control)
	}
	return err
}

// fill sends what each queue lacks, or as much of it as there is time for until ctx ends.
func (t *Topic) fill(ctx context.Context, lacking []atomic.Int64, source *source) (sent, refusals int64, err error) {
	meter := newMeter()
	run := t.pipelined(func(lane int) script { return &filler{sender: source.newSender(), lacking: lacking, queue: lane} })
	if err := run(ctx, meter); err != nil {
		return 0, 0, fmt.Errorf("fill %s: %w", t.Topic, err)
	}
	sent, refusals = meter.totals()
	return sent, refusals, nil
}

// filler is the script that sends, in turn, to the queues that still lack messages.
type filler struct {
	*sender
	lacking []atomic.Int64 // by queue, and shared by all lanes
	queue   int
}

func (f *filler) begin(now time.Time) *remoting.Command {
	for range f.lacking {
		f.queue = (f.queue + 1) % len(f.lacking)
		if f.lacking[f.queue].Add(-1) >= 0 {
			return f.compose(Sample(f.next.Add(1)-1), f.queue, now)
		}
	}
	return nil
}
