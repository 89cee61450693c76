package replica

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
)

// Status is what a replica is to its group. It is never changed, only replaced.
type Status struct {
	Membership
	Self       Member
	Term       uint64
	MasterTerm uint64 // that of the last entry applied
	Leader     Member // the zero Member if none is known
	// Serving means that this replica is the master, has applied all that was committed before it, and takes writes.
	Serving bool
}

// Status returns the latest status.
func (r *Replica) Status() *Status { return r.status.Load() }

// LogEnd returns the position after the last entry in the log, committed or not.
func (r *Replica) LogEnd() int64 { return r.log.End() }

// Changed signals that Status has a new answer.
func (r *Replica) Changed() <-chan struct{} { return r.changed }

func (r *Replica) isEstablishedLeader() bool {
	return r.leader == r.hard.ID && r.appliedTerm == r.hard.Term
}

func (r *Replica) publish() {
	// Raft drops proposals during a transfer, and gives one up after a while.
	r.transferring = r.transferring && r.node.BasicStatus().LeadTransferee != raft.None
	serving, leader := r.isEstablishedLeader() && !r.transferring, r.member(r.leader)
	old := r.status.Load()
	if old != nil && old.Version == r.members.Version && old.Term == r.hard.Term && old.MasterTerm == r.appliedTerm &&
		old.Leader == leader && old.Serving == serving {
		return
	}
	self, _ := r.members.withID(r.hard.ID)
	r.intake.admit(serving)
	r.status.Store(&Status{
		Membership: r.members, Self: r.config.Self.as(self.Voter), Term: r.hard.Term, MasterTerm: r.appliedTerm, Leader: leader, Serving: serving,
	})
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Progress is how a member is doing, as far as this replica knows.
type Progress struct {
	Member
	Alive bool
	// Only the master knows the rest.
	Behind   uint64 // how many entries it lacks
	CaughtUp bool
}

// Progress returns every member's.
func (r *Replica) Progress() []Progress {
	all := make([]Progress, len(r.members.Members))
	for i, m := range r.members.Members {
		all[i] = Progress{Member: m, Alive: m.ID == r.hard.ID || r.peers.isAlive(m.ID)}
		if p, known := r.tracked(m.ID); known {
			all[i].Behind, all[i].CaughtUp = r.log.LastIndex()-p.Match, all[i].Alive && p.Match >= r.peers.recentCommit
		}
	}
	return all
}

// tracked returns what Raft, on the master, knows of a member.
func (r *Replica) tracked(id uint64) (found tracker.Progress, known bool) {
	r.node.WithProgress(func(other uint64, _ raft.ProgressType, p tracker.Progress) {
		if other == id && r.leader == r.hard.ID {
			found, known = p, true
		}
	})
	return found, known
}
