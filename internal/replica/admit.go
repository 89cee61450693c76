package replica

import (
	"errors"
	"fmt"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
)

// Application asks for a place in a group.
type Application struct {
	Member Member
	Group  string // if the applicant was in one
	Epoch  int64  // likewise
	Lacks  uint64 // see Straggler
}

// Admission is the answer: what to copy.
type Admission struct {
	commitlog.Manifest
	Commit uint64
	Forks  []Fork
}

// ErrRefused marks an application that there is no point in repeating.
var ErrRefused = errors.New("refused")

// Admit takes the next step towards making an applicant a learner, and
// returns its Admission once that is committed. Until then it says what is awaited.
func (r *Replica) Admit(a Application) (Admission, error) {
	if a.Group != "" && a.Group != r.members.Group {
		return Admission{}, fmt.Errorf("%w: the store belongs to another broker group of the same name", ErrRefused)
	}
	if a.Epoch > r.members.Epoch() {
		return Admission{}, errors.New("this broker has missed a forced promotion")
	}
	old, taken := r.members.WithBrokerID(a.Member.BrokerID)
	sameHost := r.member(old.ID).PeerAddress == a.Member.PeerAddress
	switch {
	case taken && old.ID == a.Member.ID:
		if r.state.Applied() < a.Lacks {
			return Admission{}, errors.New("this broker is behind too")
		}
		manifest, err := r.Manifest()
		return Admission{Manifest: manifest, Commit: r.state.Applied(), Forks: r.members.Forks}, err

	case taken && (old.ID == r.hard.ID || !sameHost && r.peers.isAlive(old.ID)):
		return Admission{}, fmt.Errorf("%w: the brokerId %d is in use at %s", ErrRefused, old.BrokerID, r.member(old.ID).Address)

	case taken && sameHost && r.leader == 0 && r.isLastOfPair(old):
		return Admission{}, awaiting(r.Force())
	case taken:
		return Admission{}, awaiting(r.changeMembers(r.members.without(old.ID)))
	default:
		return Admission{}, awaiting(r.changeMembers(r.members.with(a.Member.as(false))))
	}
}

func awaiting(err error) error {
	if err == nil {
		return errChangeUnderWay
	}
	return err
}

// isLastOfPair reports whether this replica and one other are the only voters. If that one's
// log is gone, the two can never agree to replace it, and this one has all that was acknowledged.
func (r *Replica) isLastOfPair(other Member) bool {
	sure, others, _ := r.HasEveryWrite()
	return sure && slices.Equal(others, []uint64{other.ID})
}

// Manifest describes a copy of the log that has all that is applied, and nothing else.
func (r *Replica) Manifest() (commitlog.Manifest, error) {
	if err := r.attempt(r.sync); err != nil {
		return commitlog.Manifest{}, err
	}
	return r.log.Manifest(r.state.End())
}

// ReadFile returns a part of one of a Manifest's files.
func (r *Replica) ReadFile(name string, part commitlog.Extent) ([]byte, error) {
	return r.log.ReadFile(name, part)
}
