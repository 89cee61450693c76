package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// A checkpoint is the state at the end of a segment, followed by a checksum with that segment's seed.
const checkpointSuffix = ".checkpoint"

// logPerCheckpoint keeps checkpoints a small share of all that is written when millions of
// messages are held: a boundary gets none until the log has grown by this many times the last one's size.
const logPerCheckpoint = 4

var errDamagedCheckpoint = errors.New("its checksum does not match")

func (s *State) checkpointPath(segment commitlog.Segment) string {
	return filepath.Join(s.config.Dir, commitlog.FileName(segment.Base, checkpointSuffix))
}

// code is a checkpoint's layout.
func (s *State) code(c *codec.Codec) {
	s.codeHead(c)
	s.halves.Code(c)
	s.timers.Code(c)
	c.Require(!c.Reading() || s.canReleaseAll())
}

// snapshot returns the layout that code has now, to be written while Apply goes on, and about how long it is.
func (s *State) snapshot() (layout func(*codec.Codec), bytes int) {
	head, halves, timers := codec.Encode(nil, s.codeHead), s.halves.Snapshot(), s.timers.Snapshot()
	return func(c *codec.Codec) {
		c.Encoded(head)
		halves.Code(c)
		timers.Code(c)
	}, len(head) + halves.CodedBytes() + timers.CodedBytes()
}

// codeHead is all but the tables that hold millions.
func (s *State) codeHead(c *codec.Codec) {
	codec.Int(c, &s.index)
	codec.Int(c, &s.end)
	codec.Int(c, &s.latest)
	c.Bytes(&s.membership)
	c.Bool(&s.draining)
	s.queues.Code(c)
	s.topics.Code(c, s.queues.Len())
	s.groups.Code(c, &s.topics)
	s.leases.Code(c)
	s.deadLetters.Code(c)
	s.handoffs.Code(c)
	s.sent.Code(c)
	s.streams.Code(c)
	s.copied.Code(c)
	s.retained.code(c)
}

// canReleaseAll reports whether every half and timer is of the log so far, and has a queue to go to.
func (s *State) canReleaseAll() bool {
	for id, half := range s.halves.All() {
		if id >= s.end || !s.topics.Has(half.Queue) {
			return false
		}
	}
	for t := range s.timers.All() {
		if !s.topics.Has(t.Queue) {
			return false
		}
	}
	return true
}

// seal ends the segment that the last entry was in, unless that has been done.
// Writing its index and its checkpoint becomes a chore.
func (s *State) seal() error {
	if s.sealedEnd == s.end {
		return nil
	}
	sealed := s.config.CommitLog.Sealed()
	i := slices.IndexFunc(sealed, func(segment commitlog.Segment) bool { return segment.End == s.end })
	if i < 0 {
		return fmt.Errorf("no segment ends at position %d", s.end)
	}
	segment := sealed[i]
	s.sealedEnd = s.end

	s.queues.Seal(segment)
	s.timers.Keys.Sweep(s.latest, s.isPending)
	s.streams.Expire(s.latest)
	var checkpoint func(*codec.Codec)
	if s.end >= s.checkpointAt {
		var bytes int
		checkpoint, bytes = s.snapshot()
		s.checkpointAt = s.end + logPerCheckpoint*int64(bytes)
	}
	s.chores.add(choreKey{"write", segment.Base}, func() error {
		if checkpoint != nil {
			write := func(w io.Writer) error { return codec.Stream(w, segment.Seed(), checkpoint) }
			if err := vfs.StreamFile(s.config.Disk, s.checkpointPath(segment), write); err != nil {
				return err
			}
		}
		return errors.Join(s.keys.Write(segment), s.queues.Write(segment))
	})
	return nil
}

// restore loads the newest checkpoint that it can among those of segments, or else
// the log's base, and returns how many of the segments that covers.
func (s *State) restore(segments []commitlog.Segment) (int, error) {
	for i, segment := range slices.Backward(segments) {
		data, err := s.readCheckpoint(segment)
		if err == nil {
			return i + 1, s.load(data)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			s.config.Log.Warn("passing over a checkpoint", "file", s.checkpointPath(segment), "error", err)
		}
	}
	if s.config.CommitLog.Boundary() == 0 {
		return 0, nil
	}
	data, err := s.config.CommitLog.ReadBase()
	if err != nil {
		return 0, err
	}
	return 0, s.load(data)
}

func (s *State) load(checkpoint []byte) error {
	err := codec.Decode(checkpoint, s.code)
	s.membership = slices.Clone(s.membership)
	s.sealedEnd, s.checkpointAt = s.end, s.end+logPerCheckpoint*int64(len(checkpoint))
	return err
}

func (s *State) readCheckpoint(segment commitlog.Segment) ([]byte, error) {
	data, err := vfs.ReadFile(s.config.Disk, s.checkpointPath(segment))
	if err != nil {
		return nil, err
	}
	data, ok := codec.CutChecksum(data, segment.Seed())
	if !ok {
		return nil, errDamagedCheckpoint
	}
	return data, nil
}
