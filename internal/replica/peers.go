package replica

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// peers is what a replica knows of the others beyond what Raft does.
type peers struct {
	ticks uint64
	heard map[uint64]contact
	// recentCommit is the commit index of a few ticks ago: a slave that has got that far is keeping up.
	recentCommit, nextCommit uint64
	hurryUntil               uint64 // the tick up to which it campaigns without waiting for a timeout
	lostLeader               uint64
	wasLed                   bool // it has followed a master, or been one, since it was opened
}

type contact struct {
	Member     // as it describes itself, which is newer than the log
	aliveUntil uint64
}

func (p *peers) isAlive(id uint64) bool {
	return p.ticks < p.heard[id].aliveUntil
}

// member returns the latest addresses of a replica, or the zero Member.
func (r *Replica) member(id uint64) Member {
	m, _ := r.members.withID(id)
	if id == r.hard.ID {
		return r.config.Self.as(m.Voter)
	}
	if last, heard := r.peers.heard[id]; heard {
		return last.as(m.Voter)
	}
	return m
}

func (r *Replica) send(to uint64, notice Notice, message *raftpb.Message) {
	if m := r.member(to); m.ID != raft.None && r.status.Load() != nil { // Until it is open, nobody listens for the answer.
		r.config.Send(m, r.envelope(to, notice, message))
	}
}

func (r *Replica) envelope(to uint64, notice Notice, message *raftpb.Message) Envelope {
	return Envelope{
		Group: r.members.Group, Epoch: r.members.Epoch(), Version: r.members.Version,
		From: r.config.Self, To: to, Notice: notice, Message: message,
	}
}

// sendRaft sends either the messages that need not wait for the disk, or the others.
func (r *Replica) sendRaft(messages []*raftpb.Message, early bool) {
	for _, m := range messages {
		fromMaster := m.GetType() == raftpb.MsgApp || m.GetType() == raftpb.MsgHeartbeat
		if early != (fromMaster && m.GetTerm() == r.hard.Term) {
			continue
		}
		if fromMaster && r.runsAheadOfSync() { // A learner must not apply what a power cut could take from here.
			m.Commit = new(min(m.GetCommit(), r.syncedIndex))
		}
		r.send(m.GetTo(), NoNotice, m)
	}
}

// Receive takes in an envelope. A Step must follow.
func (r *Replica) Receive(e Envelope) error {
	return r.attempt(func() error {
		switch epoch := r.members.Epoch(); {
		case e.Group != r.members.Group:
			return nil
		case e.Epoch > epoch:
			return r.superseded()
		case e.Epoch < epoch: // The answer tells it so.
			r.config.Send(e.From, r.envelope(e.From.ID, NoNotice, nil))
			return nil
		case e.To != r.hard.ID: // It is for a log that was here before.
			return nil
		}
		r.peers.heard[e.From.ID] = contact{Member: e.From, aliveUntil: r.peers.ticks + electionTicks}
		if _, known := r.members.withID(e.From.ID); !known && r.isEstablishedLeader() && e.Version <= r.members.Version {
			r.send(e.From.ID, NotAMember, nil)
			return nil
		}
		if err := r.heed(e); err != nil || e.Message == nil || e.Notice != NoNotice {
			return err
		}
		_ = r.node.Step(e.Message) // Raft refuses only what it has no use for.
		return nil
	})
}

// heed returns an *Outcast if an envelope shows that this replica cannot go on as it is.
func (r *Replica) heed(e Envelope) error {
	switch {
	case e.Notice == NotAMember && e.Version >= r.members.Version:
		return r.outcast("it is no longer a member of its group", r.peers.wasLed)
	case e.Notice == TooFarBehind:
		return r.catchUp(e.From.ID, e.Message.GetIndex(), e.Message.GetLogTerm())
	case e.Message.GetType() == raftpb.MsgHeartbeat && e.Message.GetCommit() > r.log.LastIndex():
		return r.outcast("its log lacks entries that it had acknowledged", false)
	default:
		return nil
	}
}

// HearOf takes in what a NameServer says of a member: perhaps a later epoch, or where it has moved to.
func (r *Replica) HearOf(group string, epoch int64, m Member) {
	_ = r.attempt(func() error { // The Step that follows returns it.
		if group == r.members.Group && epoch > r.members.Epoch() {
			return r.superseded()
		}
		if _, known := r.members.withID(m.ID); known && !r.peers.isAlive(m.ID) {
			r.peers.heard[m.ID] = contact{Member: m}
		}
		return nil
	})
}

// Unreachable says that something for a member was lost, and whether its port was closed.
// That means that its process has ended, so if it was the master there is no point in waiting.
func (r *Replica) Unreachable(id uint64, closed bool) {
	r.node.ReportUnreachable(id)
	if !closed {
		return
	}
	if last, ever := r.peers.heard[id]; ever {
		r.peers.heard[id] = contact{Member: last.Member}
	}
	if id == r.leader {
		_ = r.node.ForgetLeader() // It cannot fail.
		r.peers.lostLeader, r.peers.hurryUntil = id, r.peers.ticks+electionTicks
	}
}

func (r *Replica) tickPeers() {
	p := &r.peers
	if p.ticks++; p.ticks%heartbeatTicks == 0 {
		p.recentCommit, p.nextCommit = p.nextCommit, r.hard.Commit
	}
	switch r.leader {
	case r.hard.ID:
		p.wasLed = true
		r.tellStragglers()
	case raft.None:
		for _, m := range r.members.without(r.hard.ID).Members { // One of them may know better.
			r.send(m.ID, NoNotice, nil)
		}
		if p.ticks < p.hurryUntil && r.isMyTurn() {
			_ = r.node.Campaign() // A pre-vote, which disturbs nobody if the master is well after all.
		}
	default:
		p.wasLed = true
		r.send(r.leader, NoNotice, nil) // Finds out at once if its port has closed.
	}
}

// isMyTurn shares the ticks out among the voters that are left, so that they seldom split the vote.
func (r *Replica) isMyTurn() bool {
	voters := slices.DeleteFunc(r.members.ids(true), func(id uint64) bool { return id == r.peers.lostLeader })
	slot := r.config.Now().UnixMilli() / TickInterval.Milliseconds()
	return len(voters) > 0 && voters[slot%int64(len(voters))] == r.hard.ID && r.node.BasicStatus().RaftState != raft.StateCandidate
}
