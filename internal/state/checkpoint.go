package state

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// A checkpoint is the state at the end of a segment, followed by a checksum. The checksum
// is seeded with the format version and the segment's stamp, so that a checkpoint of another
// format or another log reads as a damaged one.
const checkpointSuffix = ".checkpoint"

var errDamagedCheckpoint = errors.New("its checksum does not match")

func checkpointSeed(segment commitlog.Segment) uint32 {
	return commitlog.FormatVersion ^ uint32(segment.Stamp) ^ uint32(segment.Stamp>>32)
}

func (s *State) checkpointPath(segment commitlog.Segment) string {
	return filepath.Join(s.config.Dir, commitlog.FileName(segment.Base, checkpointSuffix))
}

// code is a checkpoint's layout.
func (s *State) code(c *codec.Codec) {
	codec.Int(c, &s.index)
	codec.Int(c, &s.end)
	c.Bytes(&s.membership)
	s.queues.Code(c)
	s.topics.Code(c)
	s.groups.Code(c)
	s.halves.Code(c)
}

// seal ends the segment that the last entry was in, unless that has been done.
// Writing its index and its checkpoint becomes a chore.
func (s *State) seal() {
	if s.sealedEnd == s.end {
		return
	}
	s.sealedEnd = s.end
	sealed := s.config.CommitLog.Sealed()
	segment := sealed[slices.IndexFunc(sealed, func(segment commitlog.Segment) bool { return segment.End == s.end })]

	s.queues.Seal(segment)
	checkpoint := codec.AppendChecksum(codec.Encode(nil, s.code), 0, checkpointSeed(segment))
	s.chores.add(segment, func() error {
		if err := vfs.WriteFile(s.config.Disk, s.checkpointPath(segment), checkpoint); err != nil {
			return err
		}
		return s.queues.Write(segment)
	})
}

// restore loads the newest checkpoint that it can among those of segments,
// and returns how many of the segments that covers.
func (s *State) restore(segments []commitlog.Segment) (int, error) {
	for i, segment := range slices.Backward(segments) {
		data, err := s.readCheckpoint(segment)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				s.config.Log.Warn("passing over a checkpoint", "file", s.checkpointPath(segment), "error", err)
			}
			continue
		}
		err = codec.Decode(data, s.code)
		s.membership, s.sealedEnd = slices.Clone(s.membership), s.end
		return i + 1, err
	}
	return 0, nil
}

func (s *State) readCheckpoint(segment commitlog.Segment) ([]byte, error) {
	data, err := vfs.ReadFile(s.config.Disk, s.checkpointPath(segment))
	if err != nil {
		return nil, err
	}
	data, ok := codec.CutChecksum(data, checkpointSeed(segment))
	if !ok {
		return nil, errDamagedCheckpoint
	}
	return data, nil
}
