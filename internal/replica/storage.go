package replica

import (
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/escrowmq/escrowmq/commitlog"
)

// storage shows the CommitLog to Raft as its log, so that data is written once.
type storage struct {
	*Replica
}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard := &raftpb.HardState{Term: new(s.hard.Term), Vote: new(s.hard.Vote), Commit: new(s.hard.Commit)}
	return hard, &raftpb.ConfState{Voters: s.members.ids(true), Learners: s.members.ids(false)}, nil
}

func (s storage) Entries(from, to, maxBytes uint64) ([]*raftpb.Entry, error) {
	stored, err := s.log.Entries(from, to, int64(min(maxBytes, math.MaxInt64)))
	entries := make([]*raftpb.Entry, len(stored))
	for i, e := range stored {
		entries[i] = raftEntry(e)
	}
	return entries, s.forRaft(from, err)
}

func (s storage) Term(index uint64) (uint64, error) {
	term, err := s.log.Term(index)
	return term, s.forRaft(index, err)
}

// forRaft passes off an unreadable entry as an expired one, if only a slave that is behind can be wanting it.
func (s storage) forRaft(index uint64, err error) error {
	if err == nil {
		return nil
	}
	if index > s.state.Applied() {
		panic(readFailure{err})
	}
	return raft.ErrCompacted
}

func (s storage) FirstIndex() (uint64, error) { return s.log.FirstIndex(), nil }
func (s storage) LastIndex() (uint64, error)  { return s.log.LastIndex(), nil }

// Snapshot has none to give. A slave that would need one is told to copy the log instead.
func (s storage) Snapshot() (*raftpb.Snapshot, error) {
	return nil, raft.ErrSnapshotTemporarilyUnavailable
}

// readFailure carries an error out through Raft, which would only panic with its text.
type readFailure struct {
	err error
}

// catchReadFailure is deferred by whoever lets Raft read the log from disk.
func catchReadFailure(err *error) {
	switch caught := recover().(type) {
	case nil:
	case readFailure:
		*err = caught.err
	default:
		panic(caught)
	}
}

func logEntry(e *raftpb.Entry) commitlog.Entry {
	entry := commitlog.Entry{Term: e.GetTerm(), Index: e.GetIndex(), Data: e.GetData()}
	if e.GetType() == raftpb.EntryConfChange {
		entry.Kind = commitlog.KindMembership
	}
	return entry
}

func raftEntry(e commitlog.Entry) *raftpb.Entry {
	entry := &raftpb.Entry{Term: new(e.Term), Index: new(e.Index), Data: e.Data}
	if e.Kind == commitlog.KindMembership {
		entry.Type = raftpb.EntryConfChange.Enum()
	}
	return entry
}
