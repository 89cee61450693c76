package replica

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// Raft's settings. Ticks are of TickInterval.
const (
	electionTicks  = 10
	heartbeatTicks = 1
	maxInFlight    = 64
)

// membership rides on every membership entry and is complete, so the last one says it all.
type membership struct {
	Group  string   `json:"group"` // made at random by the group's founder
	Voters []uint64 `json:"voters"`
}

func decodeMembership(entry []byte) (*raftpb.ConfChange, membership, error) {
	var (
		change  raftpb.ConfChange
		members membership
	)
	err := proto.Unmarshal(entry, &change)
	if err == nil {
		err = json.Unmarshal(change.GetContext(), &members)
	}
	if err != nil {
		return nil, members, fmt.Errorf("cannot read a membership entry: %w", err)
	}
	return &change, members, nil
}

// startNode starts Raft from the state's checkpoint. On an empty log, it founds a group of one.
func (r *Replica) startNode() (err error) {
	// The hard state is written after the entries, so it may lag them. But whatever was
	// applied had been committed, and so was the entry that founded the group.
	r.hard.Commit = max(r.hard.Commit, r.state.Applied(), min(1, r.log.LastIndex()))
	if r.hard.Term < r.log.LastTerm() {
		r.hard.Term, r.hard.Vote = r.log.LastTerm(), raft.None
	}
	r.node, err = raft.NewRawNode(&raft.Config{
		ID: r.hard.ID, Storage: storage{r}, Applied: r.state.Applied(),
		ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks, PreVote: true, CheckQuorum: true,
		MaxSizePerMsg: maxBatchBytes, MaxInflightMsgs: maxInFlight,
		Logger: &raft.DefaultLogger{Logger: slog.NewLogLogger(r.config.Log.Handler(), slog.LevelDebug)},
	})
	if err != nil || r.log.LastIndex() > 0 {
		return err
	}
	founding, err := json.Marshal(membership{Group: rand.Text(), Voters: []uint64{r.hard.ID}})
	if err != nil {
		return err
	}
	return r.node.Bootstrap([]raft.Peer{{ID: r.hard.ID, Context: founding}})
}

// applyMembership syncs the commit index too. Restarted with an older one,
// a replica would take an older membership for the current one.
func (r *Replica) applyMembership(entry []byte) error {
	change, _, err := decodeMembership(entry)
	if err != nil {
		return err
	}
	r.node.ApplyConfChange(change)
	return r.syncHardState()
}
