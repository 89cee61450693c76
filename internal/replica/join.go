package replica

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Raft's snapshots do not fit a retained log. So a replica that is new, wiped, damaged or too far behind
// copies another's files, and only then starts Raft. It gives up nothing of its own before it has been
// admitted. Unless it was merely behind, it takes a new id and joins as a learner, to get a vote only
// once it has caught up.

// copyingName marks a log folder whose copy is not known to be whole. It holds the Outcast, as JSON.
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

	// Once it has been admitted, how far the disposal of its old log has got.
	Aside    string
	KeepFrom int64
	Cleared  bool
}

func (o *Outcast) Error() string {
	return "this broker must copy its group's log: " + cmp.Or(o.Reason, "its store was empty")
}

func (r *Replica) outcast(reason string, removed bool) *Outcast {
	status := r.Status()
	return &Outcast{Reason: reason, Removed: removed, Group: status.Group, Epoch: status.Epoch()}
}

func (r *Replica) superseded() error {
	return r.outcast("another broker has been made master by force", false)
}

// CheckNotCopying returns an *Outcast if a log's folder holds a copy that was never finished.
func CheckNotCopying(disk vfs.FS, logDir string) error {
	data, err := vfs.ReadFile(disk, filepath.Join(logDir, copyingName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var why Outcast
	if err := json.Unmarshal(data, &why); err != nil {
		why = Outcast{Reason: fmt.Sprintf("its last copy was not finished, and the record of that is damaged: %v", err), Damaged: true}
	}
	return &why
}

// NewApplication returns the application of a store that is empty or, given why, an outcast.
func NewApplication(config Config, why Outcast) Application {
	a := Application{Member: config.Self, Group: why.Group, Epoch: why.Epoch, Lacks: why.Straggler.Lacks}
	a.Member.ID = cmp.Or(why.Straggler.ID, newID())
	return a
}

// Join replaces the store's log with a copy of the master's, and opens it.
func Join(config Config, why Outcast, a Application, admission Admission, read func(string, commitlog.Extent) ([]byte, error)) (*Replica, error) {
	disk, marker := config.Disk, filepath.Join(config.logDir(), copyingName)
	err := clearLog(&config, why, admission.Forks)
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

// clearLog marks the log folder as being copied, and empties it. It can be tried again at any point
// without deleting what it meant to set aside, or setting aside a part of a copy.
func clearLog(config *Config, why Outcast, forks []Fork) error {
	if earlier, resumed := errors.AsType[*Outcast](CheckNotCopying(config.Disk, config.logDir())); resumed {
		why = *earlier
	}
	if why.Aside == "" {
		why.Aside, why.KeepFrom = AsideName(config.Now()), why.keepFrom(forks)
	}
	aside := filepath.Join(config.Dir, why.Aside)
	if why.Cleared {
		why.KeepFrom = commitlog.KeepNothing
	} else if why.KeepFrom != commitlog.KeepNothing {
		config.Log.Warn("setting the old log aside; delete it when it is no longer wanted",
			"folder", aside, "fromPosition", why.KeepFrom, "reason", why.Reason)
	}
	mark := func() error {
		data, err := json.Marshal(why)
		if err != nil {
			return err
		}
		return vfs.WriteFile(config.Disk, filepath.Join(config.logDir(), copyingName), data)
	}
	if err := errors.Join(config.Disk.MakeDir(config.logDir()), mark()); err != nil {
		return err
	}
	if err := commitlog.Clear(config.Disk, config.logDir(), why.KeepFrom, aside); err != nil {
		return err
	}
	why.Cleared = true
	return mark()
}

// AsideName returns the name of the folder in a store that keeps a log which is given up now.
func AsideName(now time.Time) string { return "set-aside-" + now.UTC().Format("20060102-150405.000") }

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
