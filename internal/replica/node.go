package replica

import (
	"crypto/rand"
	"encoding/binary"
	"log/slog"

	"go.etcd.io/raft/v3"
)

// Raft's settings. A master that falls silent is replaced after one to two times electionTicks.
const (
	electionTicks    = 12
	heartbeatTicks   = 2
	maxInFlight      = 64
	maxInFlightBytes = 16 << 20
)

// newID returns a Raft id. It belongs to a log, not to a broker: a replica that has
// lost its log must not be taken for the one that voted and acknowledged.
func newID() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return 1 + binary.LittleEndian.Uint64(random[:])>>12
}

// startNode starts Raft from what has been applied. On an empty log, it founds a group of one.
func (r *Replica) startNode() (err error) {
	// The hard state is written after the entries, so it may lag them. But whatever was
	// applied had been committed, and so was the entry that founded the group.
	r.hard.Commit = max(r.hard.Commit, r.state.Applied(), min(1, r.log.LastIndex()))
	if r.log.Boundary() > 0 && r.state.End() <= r.log.Boundary() { // So was the entry after the base, since a Trim followed it.
		r.hard.Commit = max(r.hard.Commit, r.state.Applied()+1)
	}
	if decreed, err := r.endsInDecree(); err != nil {
		return err
	} else if decreed {
		r.hard.Commit = r.log.LastIndex()
	}
	if r.hard.Term < r.log.LastTerm() {
		r.hard.Term, r.hard.Vote = r.log.LastTerm(), raft.None
	}
	if entry := r.state.Membership(); entry != nil {
		if r.members, err = DecodeMembership(entry); err != nil {
			return err
		}
	}
	r.leader = raft.None
	r.node, err = raft.NewRawNode(&raft.Config{
		ID: r.hard.ID, Storage: storage{r}, Applied: r.state.Applied(),
		ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks, PreVote: true, CheckQuorum: true,
		MaxSizePerMsg: maxBatchBytes, MaxInflightMsgs: maxInFlight, MaxInflightBytes: maxInFlightBytes,
		DisableProposalForwarding: true, StepDownOnRemoval: true,
		Logger: &raft.DefaultLogger{Logger: slog.NewLogLogger(r.config.Log.Handler(), slog.LevelDebug)},
	})
	if err == nil && r.log.LastIndex() == 0 {
		founding := Membership{Group: rand.Text(), Members: []Member{r.config.Self.as(true)}}
		founding.AsyncSlaves = r.config.AsyncSlaves != nil && *r.config.AsyncSlaves
		err = r.node.Bootstrap([]raft.Peer{{ID: r.hard.ID, Context: founding.encode()}})
	}
	if err == nil {
		err = r.replay()
	}
	if err == nil && r.isOnlyVoter() {
		if err = r.node.Campaign(); err == nil {
			err = r.replay()
		}
	}
	if err == nil {
		err = r.syncGap()
	}
	if err != nil {
		return err
	}
	return r.settle()
}

// replay applies all that is committed, writing indexes as it goes so that they do not pile up in memory.
func (r *Replica) replay() error {
	for r.node.HasReady() {
		if err := r.handleReady(); err != nil {
			return err
		}
		if r.status.Load() == nil { // Later, that is another goroutine's job.
			r.doChores()
		}
	}
	return nil
}
