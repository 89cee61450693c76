package replica

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
)

func (r *Replica) proposeGathered() error {
	// What has been received may have ended this replica's term.
	if err := r.settle(); err != nil {
		return err
	}
	b := r.intake.take(r.hard.Term, r.log.LastIndex()+1)
	if b == nil {
		return nil
	}
	full := r.log.SegmentBytes()+int64(len(b.data)) > r.config.SegmentBytes
	r.mustSync = r.mustSync || b.urgency >= Synced
	return r.propose(b.data, record.BatchHeader{NewSegment: full || b.urgency == Sealing})
}

func (r *Replica) propose(batch []byte, header record.BatchHeader) error {
	header.Time = r.config.Now().UnixMilli()
	header.Put(batch)
	return r.node.Propose(batch)
}

// settle does all that Raft asks, and then says what this replica has become.
func (r *Replica) settle() error {
	for r.node.HasReady() {
		if err := r.handleReady(); err != nil {
			return err
		}
	}
	if r.gap > 0 && r.isEstablishedLeader() {
		return r.skipGap()
	}
	r.publish()
	return nil
}

func (r *Replica) skipGap() error {
	gap := r.gap
	r.gap = 0
	if err := r.propose(newBatch().data, record.BatchHeader{NewSegment: true, Gap: gap}); err != nil {
		return err
	}
	if err := r.settle(); err != nil {
		return err
	}
	return r.syncGap()
}

// handleReady does one round of what Raft asks: store, tell the others, apply.
func (r *Replica) handleReady() error {
	ready := r.node.Ready()
	if ready.SoftState != nil {
		r.leader = ready.Lead
	}
	if ready.GetCommit() > r.hard.Commit { // The next entry or heartbeat says so too, and saves two calls a batch.
		ready.Messages = slices.DeleteFunc(ready.Messages, func(m *raftpb.Message) bool {
			return m.GetType() == raftpb.MsgApp && len(m.GetEntries()) == 0
		})
	}
	// A master's entries go out first, so that its slaves sync while it does. They
	// are not committed until a majority has them on disk, whichever replicas that is.
	r.sendRaft(ready.Messages, true)
	if err := r.store(ready.Entries); err != nil {
		return err
	}
	if !raft.IsEmptyHardState(ready.HardState) {
		if err := r.noteHardState(ready.HardState); err != nil {
			return err
		}
	}
	r.sendRaft(ready.Messages, false)
	for _, e := range ready.CommittedEntries {
		if err := r.apply(logEntry(e)); err != nil {
			return err
		}
	}
	r.node.Advance(ready)
	return nil
}

func (r *Replica) store(entries []*raftpb.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if kept := entries[0].GetIndex() - 1; kept < r.log.LastIndex() {
		if err := r.log.Truncate(kept); err != nil {
			return err
		}
		r.changedAt = min(r.changedAt, kept)
	}
	for _, e := range entries {
		if err := r.append(logEntry(e)); err != nil {
			return err
		}
	}
	if r.mustSync || !r.runsAheadOfSync() || r.log.UnsyncedBytes() > maxUnsyncedBytes {
		return r.sync()
	}
	return nil
}

// append makes a sync due for a segment's first entry: files derived from the segment
// before it would be wrong if the boundary were lost.
func (r *Replica) append(e commitlog.Entry) error {
	if e.Kind == commitlog.KindMembership {
		r.changedAt, r.mustSync = e.Index, true
	} else if header, _, err := record.SplitBatch(e.Data); err == nil && header.NewSegment {
		r.mustSync = true
		if err := r.log.Roll(header.Gap); err != nil {
			return err
		}
	}
	return r.log.Append(e)
}

func (r *Replica) apply(e commitlog.Entry) error {
	effects, err := r.state.Apply(e)
	if err != nil {
		return err
	}
	r.appliedTerm = e.Term
	r.observe(effects)
	r.intake.complete(e.Term, e.Index, effects.Outcomes)
	if e.Kind == commitlog.KindMembership {
		return r.applyMembership(e.Data)
	}
	return nil
}

// runsAheadOfSync is false with other voters: one that forgets what it has acknowledged can lose committed entries.
func (r *Replica) runsAheadOfSync() bool { return r.config.AsyncFlush && r.isOnlyVoter() }

func (r *Replica) sync() error {
	if r.config.Synced != nil && r.syncedIndex != r.log.LastIndex() {
		defer func(began time.Time) { r.config.Synced(time.Since(began)) }(time.Now())
	}
	if err := r.log.Sync(); err != nil {
		return err
	}
	r.mustSync, r.syncedIndex = false, r.log.LastIndex()
	return nil
}

// noteHardState syncs a change of term or vote. A new commit index alone can wait for the next Tick.
func (r *Replica) noteHardState(next *raftpb.HardState) error {
	voted := next.GetTerm() != r.hard.Term || next.GetVote() != r.hard.Vote
	r.hard.Term, r.hard.Vote, r.hard.Commit = next.GetTerm(), next.GetVote(), next.GetCommit()
	if voted {
		return r.syncHardState()
	}
	return nil
}

// saveHardState syncs the entries first, so that the commit index never points past them.
func (r *Replica) saveHardState() error {
	if err := r.sync(); err != nil {
		return err
	}
	return r.log.SetHardState(r.hard)
}

func (r *Replica) syncHardState() error {
	if err := r.saveHardState(); err != nil {
		return err
	}
	return r.log.SyncHardState()
}

// syncGap syncs the hard state, with what a start after a crash would have to skip.
func (r *Replica) syncGap() error {
	if r.hard.Gap = r.gap; r.runsAheadOfSync() {
		r.hard.Gap = max(r.gap, maxUnsyncedBytes)
	}
	return r.syncHardState()
}
