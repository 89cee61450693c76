package replica

import "go.etcd.io/raft/v3/raftpb"

// Straggler is what a replica that is merely behind keeps while it copies the log, as it would through a
// Raft snapshot. The group may need it for a majority, and then could not admit it under a new id.
// The zero Straggler is not one.
type Straggler struct {
	ID, Term, Vote uint64
	Lacks          uint64 // an entry that the copy must have, and with it all that this replica has acknowledged
}

// tellStragglers names, to the slaves that Raft would send a snapshot, the last entry that retention has taken.
func (r *Replica) tellStragglers() {
	before := r.log.FirstIndex() - 1
	for _, m := range r.members.without(r.hard.ID).Members {
		if tracked, _ := r.tracked(m.ID); r.peers.isAlive(m.ID) && tracked.Next <= before {
			if term, err := r.log.Term(before); err == nil {
				r.send(m.ID, TooFarBehind, &raftpb.Message{Index: new(before), LogTerm: new(term)})
			}
		}
	}
}

// catchUp answers that. A slave that has the entry, as it does after its copy, says so and Raft goes on from there.
func (r *Replica) catchUp(master, index, term uint64) error {
	if err := r.settle(); err != nil || master != r.leader {
		return err
	}
	has := index <= r.state.Applied()
	if !has && index <= r.log.LastIndex() {
		found, _ := r.log.Term(index)
		has = found == term
	}
	if !has {
		why := r.outcast("retention has taken entries that it lacks", false)
		why.Straggler = Straggler{ID: r.hard.ID, Term: r.hard.Term, Vote: r.hard.Vote, Lacks: index}
		return why
	}
	r.send(master, NoNotice, &raftpb.Message{
		Type: raftpb.MsgAppResp.Enum(), From: new(r.hard.ID), To: new(master), Term: new(r.hard.Term), Index: new(max(index, r.state.Applied())),
	})
	return nil
}
