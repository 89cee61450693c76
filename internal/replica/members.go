package replica

import (
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
)

// What a master does to its group. Membership changes one member at a time, and never shrinks by itself.

var errChangeUnderWay = errors.New("another change of membership is under way")

func (r *Replica) changeMembers(next Membership) error {
	if err := r.attempt(r.settle); err != nil {
		return err
	}
	if !r.Status().Serving {
		return ErrNotMaster
	}
	if next.Version != r.members.Version || r.changedAt > r.state.Applied() {
		return errChangeUnderWay
	}
	if err := r.node.ProposeConfChange(next.change()); err != nil {
		return err
	}
	return r.attempt(r.settle)
}

// tendMembers gives a vote to a learner that has caught up, and logs addresses that have changed.
func (r *Replica) tendMembers() error {
	if !r.Status().Serving {
		return nil
	}
	next, changed := r.members, false
	if want := r.config.AsyncSlaves; want != nil && *want != next.AsyncSlaves {
		next.AsyncSlaves, changed = *want, true
	}
	for _, p := range r.Progress() {
		latest := r.member(p.ID).as(p.Voter || p.CaughtUp && !next.AsyncSlaves)
		latest.BrokerID = p.BrokerID
		if latest != p.Member && !changed {
			next, changed = next.with(latest), true
		}
	}
	if changed {
		_ = r.changeMembers(next) // If not now, then at the next tick.
	}
	return r.failure
}

// Remove takes a slave out of the group. It is done when Status no longer has the member.
func (r *Replica) Remove(brokerID int64, dryRun bool) error {
	member, known := r.members.WithBrokerID(brokerID)
	switch {
	case !r.Status().Serving:
		return errors.New("this broker is not the master")
	case !known:
		return fmt.Errorf("the group has no member with brokerId %d", brokerID)
	case member.ID == r.leader:
		return errors.New("that is the master: switch over first")
	}
	voters, alive := 0, 0
	for _, p := range r.Progress() {
		if p.Voter && p.ID != member.ID {
			if voters++; p.Alive {
				alive++
			}
		}
	}
	if 2*alive <= voters {
		return fmt.Errorf("only %d of the %d voters that would remain are alive, so writes would stop", alive, voters)
	}
	if dryRun {
		return nil
	}
	return r.changeMembers(r.members.without(member.ID))
}

// AnyBroker is the brokerId that leaves the choice of a successor to the master.
const AnyBroker = -1

// Successor returns the slave that a switchover to a brokerId would make master, or why there is none.
func (r *Replica) Successor(brokerID int64) (Member, error) {
	if !r.Status().Serving {
		return Member{}, ErrNotMaster
	}
	var best *Progress
	refusal := errors.New("the group has no such slave")
	for _, p := range r.Progress() {
		switch {
		case p.ID == r.hard.ID || brokerID != AnyBroker && brokerID != p.BrokerID:
		case !p.Alive:
			refusal = fmt.Errorf("the slave %d is not responding", p.BrokerID)
		case !p.CaughtUp || !p.Voter && !r.members.AsyncSlaves:
			refusal = fmt.Errorf("the slave %d has not caught up", p.BrokerID)
		case !p.Voter:
			refusal = fmt.Errorf("the slave %d replicates asynchronously, and can only be promoted by force", p.BrokerID)
		case best == nil || p.Behind < best.Behind:
			best = &p
		}
	}
	if best == nil {
		return Member{}, refusal
	}
	return best.Member, nil
}

// Transfer starts to hand over to a successor. Writes are refused until Status
// shows either another master, or this one serving again because the attempt failed.
func (r *Replica) Transfer(to Member) {
	if r.node.BasicStatus().RaftState != raft.StateLeader { // Raft would pass it on to a master that is not expecting it.
		return
	}
	r.node.TransferLeader(to.ID)
	r.transferring = r.node.BasicStatus().LeadTransferee != raft.None
	r.publish()
}

// IsDispensable reports whether the group could admit this replica again if it gave up its log now.
func (r *Replica) IsDispensable() bool {
	if status := r.Status(); !status.Serving { // Only a master knows who is alive.
		return !status.Self.Voter && status.Leader.ID != raft.None
	}
	voters, fit := 0, 0
	for _, p := range r.Progress() {
		if p.Voter {
			if voters++; p.CaughtUp && p.ID != r.hard.ID {
				fit++
			}
		}
	}
	return 2*fit > voters || voters == 2 && fit == 1
}
