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
	if s.state.Membership() == nil {
		return hard, &raftpb.ConfState{}, nil
	}
	_, members, err := decodeMembership(s.state.Membership())
	return hard, &raftpb.ConfState{Voters: members.Voters}, err
}

func (s storage) Entries(from, to, maxBytes uint64) ([]*raftpb.Entry, error) {
	stored, err := s.log.Entries(from, to, int64(min(maxBytes, math.MaxInt64)))
	if err != nil {
		panic(readFailure{err})
	}
	entries := make([]*raftpb.Entry, len(stored))
	for i, e := range stored {
		entries[i] = raftEntry(e)
	}
	return entries, nil
}

func (s storage) Term(index uint64) (uint64, error) {
	term, err := s.log.Term(index)
	if err != nil {
		panic(readFailure{err})
	}
	return term, nil
}

func (s storage) FirstIndex() (uint64, error) { return s.log.FirstIndex(), nil }
func (s storage) LastIndex() (uint64, error)  { return s.log.LastIndex(), nil }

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
