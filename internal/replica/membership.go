package replica

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// Member is one replica of a group.
type Member struct {
	ID          uint64 `json:"id"`
	BrokerID    int64  `json:"brokerId"`
	Address     string `json:"address"` // for clients
	PeerAddress string `json:"peerAddress"`
	Voter       bool   `json:"voter"`
}

func (m Member) as(voter bool) Member {
	m.Voter = voter
	return m
}

// Membership rides whole on every membership entry, so the last one says it all. It is never changed, only replaced.
type Membership struct {
	Group       string   `json:"group"`   // made at random by the founder; different groups never merge
	Version     uint64   `json:"version"` // counts the changes
	AsyncSlaves bool     `json:"asyncSlaves"`
	Members     []Member `json:"members"`
	Forks       []Fork   `json:"forks,omitempty"`
}

// Fork is a place where a replica was made master by force. Two such replicas can write
// different entries at one index and term, so epochs are compared before terms are.
type Fork struct {
	Epoch    int64 `json:"epoch"`    // when it happened, in epoch milliseconds, and more than any before
	Position int64 `json:"position"` // up to which it is sure to agree with the log that it left
}

// Epoch returns the epoch of the last Fork, or 0.
func (m Membership) Epoch() int64 {
	if len(m.Forks) == 0 {
		return 0
	}
	return m.Forks[len(m.Forks)-1].Epoch
}

// Find returns the first member that is chosen.
func (m Membership) Find(chosen func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(m.Members, chosen); i >= 0 {
		return m.Members[i], true
	}
	return Member{}, false
}

func (m Membership) withID(id uint64) (Member, bool) {
	return m.Find(func(member Member) bool { return member.ID == id })
}

// WithBrokerID returns the member that a brokerId names.
func (m Membership) WithBrokerID(id int64) (Member, bool) {
	return m.Find(func(member Member) bool { return member.BrokerID == id })
}

// ids returns the ids of the voters, or of the learners.
func (m Membership) ids(voters bool) (ids []uint64) {
	for _, member := range m.Members {
		if member.Voter == voters {
			ids = append(ids, member.ID)
		}
	}
	return ids
}

func (m Membership) without(id uint64) Membership {
	m.Members = slices.DeleteFunc(slices.Clone(m.Members), func(member Member) bool { return member.ID == id })
	return m
}

func (m Membership) with(member Member) Membership {
	m = m.without(member.ID)
	m.Members = append(m.Members, member)
	slices.SortFunc(m.Members, func(a, b Member) int { return int(a.BrokerID - b.BrokerID) })
	return m
}

func (m Membership) encode() []byte {
	data, err := json.Marshal(m)
	if err != nil {
		panic(err) // It is plain data.
	}
	return data
}

// change returns the entry that makes m the membership. Only its context counts.
func (m Membership) change() *raftpb.ConfChange {
	m.Version++
	return &raftpb.ConfChange{Type: raftpb.ConfChangeUpdateNode.Enum(), Context: m.encode()}
}

// DecodeMembership reads the data of a membership entry.
func DecodeMembership(entry []byte) (members Membership, err error) {
	var change raftpb.ConfChange
	if err = proto.Unmarshal(entry, &change); err == nil {
		err = json.Unmarshal(change.GetContext(), &members)
	}
	if err != nil {
		return members, fmt.Errorf("cannot read a membership entry: %w", err)
	}
	return members, nil
}

func (r *Replica) isOnlyVoter() bool {
	_, others := r.members.Find(func(m Member) bool { return m.Voter != (m.ID == r.hard.ID) })
	self, _ := r.members.withID(r.hard.ID)
	return self.Voter && !others
}

// applyMembership tells Raft how the new membership differs from the old. It syncs the commit index too:
// restarted with an older one, a replica would take an older membership for the current one.
func (r *Replica) applyMembership(entry []byte) error {
	next, err := DecodeMembership(entry)
	if err != nil {
		return err
	}
	tell := func(kind raftpb.ConfChangeType, id uint64) {
		r.node.ApplyConfChange(&raftpb.ConfChange{Type: kind.Enum(), NodeId: new(id)})
	}
	for _, m := range next.Members {
		if old, known := r.members.withID(m.ID); known && old.Voter == m.Voter {
			continue
		} else if m.Voter {
			tell(raftpb.ConfChangeAddNode, m.ID)
		} else {
			tell(raftpb.ConfChangeAddLearnerNode, m.ID)
		}
	}
	for _, m := range r.members.Members {
		if _, stays := next.withID(m.ID); !stays {
			tell(raftpb.ConfChangeRemoveNode, m.ID)
		}
	}
	if r.members = next; r.status.Load() == nil { // It is being replayed, and is old news.
		return nil
	}
	return r.syncGap()
}
