package replica

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Raft's snapshots do not fit a retained log. So a replica that is new, wiped, damaged or too far behind
// copies another's files, and only then starts Raft. It gives up nothing of its own before it has been
// admitted. Unless it was merely behind, it takes a new id and joins as a learner, to get a vote only
// once it has caught up.

// copyingName marks a log folder whose copy is not known to be whole. It holds the Straggler, as JSON.
const copyingName = "copying"

// Outcast is the error of a replica that cannot go on with the log that it has.
type Outcast struct {
	Reason string
	// Removed means that an operator took it out of its group, so that it should not come back by itself.
	Removed bool
	// Damaged means that all of its log is worth keeping.
	Damaged   bool
	Group     string // if it is known
	Epoch     int64
	Straggler Straggler
}

func (o *Outcast) Error() string { return "this broker must copy its group's log: " + o.Reason }

func (r *Replica) outcast(reason string, removed bool) *Outcast {
	status := r.Status()
	return &Outcast{Reason: reason, Removed: removed, Group: status.Group, Epoch: status.Epoch()}
}

func (r *Replica) superseded() error {
	return r.outcast("another broker has been made master by force", false)
}

func checkNotCopying(config *Config) error {
	data, err := vfs.ReadFile(config.Disk, filepath.Join(config.logDir(), copyingName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	why := &Outcast{Reason: "its last copy was not finished"}
	if json.Unmarshal(data, &why.Straggler) != nil {
		why.Straggler = Straggler{}
	}
	return why
}

// Application asks for a place in a group.
type Application struct {
	Member Member
	Group  string // if the applicant was in one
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
	old, taken := r.members.WithBrokerID(a.Member.BrokerID)
	sameHost := r.member(old.ID).PeerAddress == a.Member.PeerAddress
	switch {
	case taken && old.ID == a.Member.ID:
		if r.state.Applied() < a.Lacks {
			return Admission{}, errors.New("this broker is behind too")
		}
		if err := r.attempt(r.sync); err != nil {
			return Admission{}, err
		}
		manifest, err := r.log.Manifest(r.state.End())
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

// ReadFile returns a part of one of an Admission's files.
func (r *Replica) ReadFile(name string, part commitlog.Extent) ([]byte, error) {
	return r.log.ReadFile(name, part)
}

// NewApplication returns the application of a store that is empty or, given why, an outcast.
func NewApplication(config Config, why Outcast) Application {
	a := Application{Member: config.Self, Group: why.Group, Lacks: why.Straggler.Lacks}
	a.Member.ID = cmp.Or(why.Straggler.ID, newID())
	return a
}

// Join replaces the store's log with a copy of the master's, and opens it.
func Join(config Config, why Outcast, a Application, admission Admission, read func(string, commitlog.Extent) ([]byte, error)) (*Replica, error) {
	disk, marker := config.Disk, filepath.Join(config.logDir(), copyingName)
	keepFrom := why.keepFrom(admission.Forks)
	if checkNotCopying(&config) != nil { // What is there now is no more than a part of a copy.
		keepFrom = commitlog.KeepNothing
	}
	aside := filepath.Join(config.Dir, "set-aside-"+config.Now().UTC().Format("20060102-150405.000"))
	if keepFrom != commitlog.KeepNothing {
		config.Log.Warn("setting the old log aside; delete it when it is no longer wanted",
			"folder", aside, "fromPosition", keepFrom, "reason", why.Reason)
	}

	straggler, err := json.Marshal(why.Straggler)
	if err == nil {
		err = disk.MakeDir(config.logDir())
	}
	if err == nil {
		err = vfs.WriteFile(disk, marker, straggler)
	}
	if err == nil {
		err = commitlog.Clear(disk, config.logDir(), keepFrom, aside)
	}
	if err == nil {
		err = clearFolder(disk, config.indexDir())
	}
	if err == nil {
		hard := commitlog.HardState{ID: a.Member.ID, Term: why.Straggler.Term, Vote: why.Straggler.Vote, Commit: admission.Commit}
		err = commitlog.Copy(disk, config.logDir(), admission.Manifest, hard, read)
	}
	if err != nil {
		return nil, err
	}
	r, err := open(config) // With no index, this reads and checks everything.
	if err != nil {
		return nil, err
	}
	if err = disk.Remove(marker); err == nil {
		err = disk.SyncDir(config.logDir())
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// keepFrom returns the position from which an outcast's log may have something that its group's lacks.
func (o *Outcast) keepFrom(forks []Fork) int64 {
	if o.Damaged {
		return 0
	}
	if i := slices.IndexFunc(forks, func(f Fork) bool { return f.Epoch > o.Epoch }); i >= 0 && o.Group != "" {
		return forks[i].Position
	}
	return commitlog.KeepNothing
}

func clearFolder(disk vfs.FS, dir string) error {
	names, _ := disk.List(dir) // It need not exist.
	for _, name := range names {
		if err := disk.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
