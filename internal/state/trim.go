package state

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/commitlog/keyindex"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/record"
)

// nearSegments is how many segments back a queue entry may point. Copying costs
// several times as much as pointing, but what is pointed to cannot be deleted.
const nearSegments = 4

// retained is the part of the log that the queues still cover.
type retained struct {
	spans  []span  // one for each segment, oldest first; the last is open
	oldest []int64 // by queue: the first offset that is left, if any have gone
	keep   int64   // the earliest position that anything pointed to at the last Trim
}

// span is what retention needs to know of a segment.
type span struct {
	base       int64
	gap        int64    // how many positions were skipped before it
	reach      int64    // the earliest position that its queue entries point to
	newest     int64    // when a message was last stored or released in it
	firstEntry int64    // when one first entered a queue
	queues     queueSet // that it has entries of
}

// queueSet tells most queues apart, which is enough to spare a lookup the segments that have nothing of its topic.
type queueSet [4]uint64

func (s *queueSet) add(queue consumequeue.ID) { s[queue/64%4] |= 1 << (queue % 64) }

func (s *queueSet) meets(other *queueSet) bool {
	return s[0]&other[0]|s[1]&other[1]|s[2]&other[2]|s[3]&other[3] != 0
}

func (r *retained) open() *span { return &r.spans[len(r.spans)-1] }

func (r *retained) nearFrom() int64 { return r.spans[max(0, len(r.spans)-1-nearSegments)].base }

func (r *retained) oldestOf(queue consumequeue.ID) int64 {
	if int(queue) < len(r.oldest) {
		return r.oldest[queue]
	}
	return 0
}

func (r *retained) code(c *codec.Codec) {
	codec.Slice(c, &r.spans, func(s *span, c *codec.Codec) {
		codec.Int(c, &s.base)
		codec.Int(c, &s.gap)
		c.Delta(&s.reach, s.base)
		codec.Int(c, &s.newest)
		codec.Int(c, &s.firstEntry)
		for i := range s.queues {
			c.Hash64(&s.queues[i])
		}
	})
	c.Require(len(r.spans) > 0)
	codec.Ints(c, &r.oldest)
	codec.Int(c, &r.keep)
}

// noteMessage and noteEntry allow for a clock that goes back.
func (s *span) noteMessage(time int64) { s.newest = max(s.newest, time) }

func (s *span) noteEntry(queue consumequeue.ID, body, time int64) {
	s.queues.add(queue)
	s.noteMessage(time)
	s.reach, s.firstEntry = min(s.reach, body), min(cmp.Or(s.firstEntry, time), time)
}

// applyTrim works out for itself which bodies are still needed. So whatever the master
// failed to carry forward, or raced with, a Trim cannot take a body from under its message.
func (s *State) applyTrim(r *record.Trim) {
	gone := slices.IndexFunc(s.retained.spans, func(s span) bool { return s.base == r.Base })
	if gone <= 0 {
		return
	}
	s.retained = retained{spans: s.retained.spans[gone:], oldest: r.Oldest, keep: r.Base}
	for _, span := range s.retained.spans {
		s.retained.keep = min(s.retained.keep, span.reach)
	}
	for item := range s.storedBefore(s.retained.keep) {
		s.retained.keep = min(s.retained.keep, item.Body)
	}
	s.nearFrom.Store(s.retained.nearFrom())
	s.groups.ApplyTrim(r)
	for _, t := range slices.Collect(s.topics.All()) {
		s.refit(t)
	}
	s.oweCut()
}

// oweCut makes it a chore to delete the files that the last Trim left unneeded.
func (s *State) oweCut() {
	if boundary, keep := s.retained.spans[0].base, s.retained.keep; boundary > 0 && !s.scratch {
		s.chores.add(choreKey{"cut", boundary}, func() error { return s.cut(boundary, keep) })
	}
}

func (s *State) cut(boundary, keep int64) error {
	if log := s.config.CommitLog; log.Boundary() < boundary {
		sealed := log.Sealed()
		after, _ := slices.BinarySearchFunc(sealed, boundary, func(g commitlog.Segment, base int64) int { return cmp.Compare(g.Base, base) })
		checkpoint, err := s.checkpointOf(sealed[after-1])
		if err != nil {
			return err
		}
		if err := log.Cut(boundary, keep, checkpoint); err != nil {
			return err
		}
	}
	s.queues.Detach(func(segment commitlog.Segment) bool { return segment.Base < boundary })
	names, err := s.config.Disk.List(s.config.Dir)
	for _, name := range names {
		first := boundary
		if filepath.Ext(name) == keyindex.FileSuffix { // Bodies that are kept must still be found.
			first = s.config.CommitLog.Segments()[0].Base
		}
		if base, ours := commitlog.ParseFileName(name, filepath.Ext(name)); ours && base < first {
			err = errors.Join(err, s.config.Disk.Remove(filepath.Join(s.config.Dir, name)))
		}
	}
	return err
}

// checkpointOf returns the checkpoint at the end of a segment, which it makes if there is none.
func (s *State) checkpointOf(segment commitlog.Segment) ([]byte, error) {
	if checkpoint, err := s.readCheckpoint(segment); err == nil {
		return checkpoint, nil
	}
	if err := s.rebuild(segment); err != nil {
		return nil, err
	}
	return s.readCheckpoint(segment)
}

// OwesCut reports whether the files that the last Trim left unneeded have yet to be deleted.
func (s *State) OwesCut() bool {
	s.chores.mu.Lock()
	defer s.chores.mu.Unlock()
	return slices.ContainsFunc(s.chores.pending, func(c chore) bool { return c.key.what == "cut" })
}
