package state

import (
	"fmt"
	"log/slog"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Replay is the state of a log that no broker has open. It goes by the log alone and
// writes no file, so it knows what is held but cannot read its queues.
type Replay struct {
	*State
}

// NewReplay returns the state at a log's base.
func NewReplay(log *commitlog.Log) (Replay, error) {
	s := newState(Config{Disk: vfs.Frozen, CommitLog: log, Log: slog.New(slog.DiscardHandler)})
	s.scratch = true
	if _, err := s.restore(nil); err != nil {
		s.Close()
		return Replay{}, err
	}
	return Replay{s}, nil
}

// Apply is State.Apply, and keeps a long log from filling the memory.
func (r Replay) Apply(e commitlog.Entry) error {
	if _, err := r.State.Apply(e); err != nil {
		return err
	}
	return r.DoChores()
}

// Latest returns the latest time that any entry has had, in epoch milliseconds, or 0.
func (r Replay) Latest() int64 { return r.latest }

// TrimToBase returns the record that made the log's base, less its counts. It must be called before Apply.
func (r Replay) TrimToBase() *record.Trim {
	trim := &record.Trim{Base: r.config.CommitLog.Boundary()}
	for t := range r.topics.All() {
		for _, queue := range t.Queues {
			trim.Oldest = append(trim.Oldest, make([]int64, max(0, int(queue)+1-len(trim.Oldest)))...)
			trim.Oldest[queue] = r.queues.End(queue)
		}
	}
	return trim
}

// CheckBodies returns an error if a message that is held or queued lies in a segment that retention has deleted.
func (r Replay) CheckBodies() error {
	start := r.config.CommitLog.Segments()[0].Base
	first := start
	if lots := r.HeldBefore(start); len(lots) > 0 {
		first = lots[0][0].Body
	}
	for _, span := range r.retained.spans {
		first = min(first, span.reach)
	}
	if first < start {
		return fmt.Errorf("the message at position %d is still needed, but the log begins at %d and has no copy of it", first, start)
	}
	return nil
}

// EachRecord visits the records of a batch that ends at a position. Each is valid until the next.
func EachRecord(records []byte, end int64, visit func(r record.Record, raw record.Raw, position int64) error) error {
	return new(decoder).each(records, end, visit)
}
