package replica

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
)

// write proposes a batch, and does all that Raft asks until it is applied.
func (r *Replica) write(b *batch, header record.BatchHeader) error {
	header.Time = r.config.Now().UnixMilli()
	header.Put(b.data)
	b.term, b.index = r.hard.Term, r.log.LastIndex()+1
	if err := r.node.Propose(b.data); err != nil {
		return err
	}
	// A segment's first entry is always synced: files derived from the segment before it
	// would be wrong if the boundary were lost.
	mustSync := !r.config.AsyncFlush || b.urgency >= Synced || header.NewSegment
	for r.node.HasReady() {
		if err := r.handleReady(mustSync); err != nil {
			return err
		}
	}
	return nil
}

// handleReady does one round of what Raft asks: store, then apply.
func (r *Replica) handleReady(mustSync bool) error {
	ready := r.node.Ready()
	for _, e := range ready.Entries {
		if err := r.append(logEntry(e)); err != nil {
			return err
		}
	}
	if mustSync || r.log.UnsyncedBytes() > maxUnsyncedBytes {
		if err := r.log.Sync(); err != nil {
			return err
		}
	}
	if !raft.IsEmptyHardState(ready.HardState) {
		if err := r.noteHardState(ready.HardState); err != nil {
			return err
		}
	}
	for _, e := range ready.CommittedEntries {
		if err := r.apply(e); err != nil {
			return err
		}
	}
	r.node.Advance(ready)
	return nil
}

func (r *Replica) append(e commitlog.Entry) error {
	if header, _, err := record.SplitBatch(e.Data); e.Kind == commitlog.KindBatch && err == nil && header.NewSegment {
		if err := r.log.Roll(header.Gap); err != nil {
			return err
		}
	}
	return r.log.Append(e)
}

func (r *Replica) apply(e *raftpb.Entry) error {
	entry := logEntry(e)
	effects, err := r.state.Apply(entry)
	if err != nil {
		return err
	}
	if entry.Kind == commitlog.KindMembership {
		return r.applyMembership(entry.Data)
	}
	r.observe(effects)
	r.intake.complete(entry.Term, entry.Index, effects.Outcomes)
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
	if err := r.log.Sync(); err != nil {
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
