package replica

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"google.golang.org/protobuf/proto"

	"github.com/escrowmq/escrowmq/commitlog"
)

// forcedGap is what is skipped after a promotion that may have lost writes. Nothing bounds how far behind
// the survivor was, so it is a terabyte or more; and two survivors that are both promoted should differ.
func forcedGap(epoch int64) int64 { return (4 + epoch%1024) << 38 }

// GapAfter returns what to skip in a log that has not seen what its group did for some time:
// more than a forced promotion skips, and a gigabyte for each second.
func GapAfter(unseen time.Duration) int64 { return 1<<49 + max(0, unseen.Milliseconds())<<20 }

// HasEveryWrite reports whether this replica is sure to hold all that its group has acknowledged:
// that is so if nothing could have been committed without it. It returns the other voters too.
func (r *Replica) HasEveryWrite() (sure bool, others []uint64, err error) {
	memberships := []Membership{r.members}
	for index := r.state.Applied() + 1; index <= r.log.LastIndex(); index++ { // These may be in force elsewhere.
		entries, err := r.log.Entries(index, index+1, 0)
		if err != nil {
			return false, nil, err
		}
		if entries[0].Kind == commitlog.KindMembership {
			next, err := DecodeMembership(entries[0].Data)
			if err != nil {
				return false, nil, err
			}
			memberships = append(memberships, next)
		}
	}
	sure = true
	for _, m := range memberships {
		voters := m.ids(true)
		sure = sure && len(voters) <= 2 && slices.Contains(voters, r.hard.ID)
		others = append(others, m.without(r.hard.ID).ids(true)...)
	}
	slices.Sort(others)
	return sure, slices.Compact(others), nil
}

// Force makes this replica its group's only member, and so its master, and commits its whole log.
// The others learn of the new epoch, set aside what they have beyond it, and join again.
func (r *Replica) Force() error {
	if err := r.attempt(r.settle); err != nil {
		return err
	}
	if r.leader != raft.None {
		return errors.New("the group has a master")
	}
	return r.attempt(func() error {
		lossless, _, err := r.HasEveryWrite()
		if err != nil {
			return err
		}
		epoch := max(r.members.Epoch()+1, r.config.Now().UnixMilli())
		if !lossless {
			r.gap = forcedGap(epoch)
			if err := r.syncGap(); err != nil {
				return err
			}
		}

		alone := r.members
		alone.Members, alone.Version = []Member{r.config.Self.as(true)}, alone.Version+r.log.LastIndex()-r.state.Applied()
		alone.Forks = append(slices.Clip(alone.Forks), Fork{Epoch: epoch, Position: r.state.End()})
		data, err := proto.Marshal(alone.change())
		if err != nil {
			return err
		}
		entry := commitlog.Entry{Term: r.hard.Term + 1, Index: r.log.LastIndex() + 1, Kind: commitlog.KindMembership, Data: data}
		if err := r.append(entry); err != nil {
			return err
		}
		r.hard.Term, r.hard.Vote, r.hard.Commit = entry.Term, r.hard.ID, entry.Index
		if err := r.syncHardState(); err != nil {
			return err
		}
		r.config.Log.Warn("made master by force", "epoch", alone.Epoch(), "mayHaveLostWrites", !lossless)
		return r.startNode()
	})
}

// Secede returns the data of the membership entry that makes a log that of a new group, and the id of its only member.
// Different groups never merge, so whatever is left of the old one can do that log no harm, nor come to any from it.
func Secede(old Membership, brokerID int64) (entry []byte, id uint64, err error) {
	self := Member{ID: newID(), BrokerID: brokerID, Voter: true} // A master logs its addresses itself.
	entry, err = proto.Marshal(Membership{Group: rand.Text(), Version: old.Version, Members: []Member{self}}.change())
	return entry, self.ID, err
}

// endsInDecree reports whether the last entry founded or forced the group. Such an entry is committed
// by being written, and is known by being a membership entry that begins its term: no election leads to one.
func (r *Replica) endsInDecree() (bool, error) {
	last := r.log.LastIndex()
	if last <= r.hard.Commit {
		return false, nil
	}
	entries, err := r.log.Entries(last, last+1, 0)
	if err != nil || entries[0].Kind != commitlog.KindMembership {
		return false, err
	}
	before, err := r.log.Term(last - 1)
	return before < entries[0].Term, err
}
