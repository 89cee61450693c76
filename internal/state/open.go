package state

import (
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
)

// Open returns the state at the latest segment boundary up to which its files are in order.
// The caller applies the entries after Applied, which writes the missing files again.
func Open(config Config) (*State, error) {
	if err := config.Disk.MakeDir(config.Dir); err != nil {
		return nil, err
	}
	s := newState(config)
	sealed := config.CommitLog.Sealed()
	indexed := 0
	for indexed < len(sealed) && s.queues.Attach(sealed[indexed]) == nil {
		indexed++
	}
	covered, err := s.restore(sealed[:indexed])
	if err != nil {
		s.Close()
		return nil, err
	}
	s.queues.Detach(func(segment commitlog.Segment) bool { return segment.Base >= s.end })
	s.oweCut()
	if covered < len(sealed) {
		config.Log.Info("rebuilding indexes from the CommitLog", "segments", len(sealed)-covered)
	}
	return s, nil
}

// rebuild writes a sealed segment's index and checkpoint, by replaying it into a state of its own.
func (s *State) rebuild(target commitlog.Segment) error {
	sealed := s.config.CommitLog.Sealed()
	last := slices.Index(sealed, target)
	if last < 0 { // It has expired meanwhile.
		return nil
	}

	replay := newState(s.config)
	replay.scratch = true
	defer replay.Close()
	first, err := replay.restore(sealed[:last])
	if err != nil {
		return err
	}
	for _, segment := range sealed[first : last+1] {
		if segment == target {
			replay.checkpointAt = 0
		}
		if err := replay.applySegment(segment); err != nil {
			return err
		}
		s.queues.Reopen(segment)
	}
	s.config.Log.Info("rebuilt an index from the CommitLog", "segment", target.Base)
	return nil
}

func (s *State) applySegment(segment commitlog.Segment) error {
	for e, err := range s.config.CommitLog.EntriesOf(segment) {
		if err == nil {
			_, err = s.Apply(e)
		}
		if err != nil {
			return err
		}
	}
	if err := s.seal(); err != nil {
		return err
	}
	return s.DoChores()
}
