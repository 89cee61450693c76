package storetool

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/server"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Each run copies the log into a folder of its own, with hard links to the sealed segments that it already has.
// Only then does it replace the file that names the folder. So the last backup stays whole until the next one is.

const (
	copyPrefix = "log-"
	// A copy that retention or a change of master has overtaken is begun again, so many times and after such a pause.
	maxCopies = 5
	copyPause = 500 * time.Millisecond
)

var copyName = regexp.MustCompile("^" + copyPrefix + "[A-Z2-7]{26}$")

// backup is the contents of server.BackupFile.
type backup struct {
	BrokerName string    `json:"brokerName"`
	AsOf       time.Time `json:"asOf"`
	Folder     string    `json:"folder"`
	protocol.BackupPlan
}

func readBackup(dir string) (b backup, err error) {
	path := filepath.Join(dir, server.BackupFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return b, fmt.Errorf("%s holds no complete backup, since it has no %s: run 'escrowmq backup' to its end", dir, server.BackupFile)
	} else if err != nil {
		return b, err
	}
	if err := json.Unmarshal(data, &b); err != nil {
		return b, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return b, nil
}

// BackedUp is what came of Backup.
type BackedUp struct {
	BrokerName  string    `json:"brokerName"`
	AsOf        time.Time `json:"asOf"` // it has every write that was acknowledged before then
	End         int64     `json:"end"`
	Bytes       int64     `json:"bytes"`
	CopiedBytes int64     `json:"copiedBytes"` // the rest was there already
}

// Backup copies a running broker group's log into a folder, or brings the backup there up to date.
func Backup(ctx context.Context, client *admin.Client, brokerName, dir string, progress Progress) (result BackedUp, err error) {
	if exists(filepath.Join(dir, replica.LogFolder)) {
		return result, fmt.Errorf("%s is a store: name a new folder, or one with an earlier backup", dir)
	}
	release, err := server.LockStore(dir)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, release()) }()
	run := backupRun{client: client, brokerName: brokerName, dir: dir, progress: progress, atHand: map[protocol.BackupFile]string{}}
	if exists(filepath.Join(dir, server.BackupFile)) {
		if run.last, err = readBackup(dir); err != nil {
			return result, err
		}
		run.keepAtHand(run.last.Folder, run.last.Files...)
	}
	if err := run.tidy(); err != nil {
		return result, err
	}

	for copies := 1; ; copies++ {
		result, err = run.copy(ctx)
		if !run.mayRetry || copies == maxCopies || err == nil || ctx.Err() != nil {
			return result, errors.Join(err, run.tidy())
		}
		select {
		case <-time.After(copyPause):
		case <-ctx.Done():
		}
	}
}

type backupRun struct {
	client          *admin.Client
	brokerName, dir string
	progress        Progress
	last            backup                         // the complete one, if there is any
	atHand          map[protocol.BackupFile]string // the paths of sealed segments
	mayRetry        bool                           // the broker has served this run, so a failure may pass
}

func (r *backupRun) keepAtHand(folder string, files ...protocol.BackupFile) {
	for _, f := range files {
		if f.Stamp != 0 {
			r.atHand[f] = filepath.Join(r.dir, folder, commitlog.ManifestFile(f).Name())
		}
	}
}

func (r *backupRun) copy(ctx context.Context) (BackedUp, error) {
	next := backup{BrokerName: r.brokerName, AsOf: time.Now().UTC().Truncate(time.Second), Folder: copyPrefix + rand.Text()}
	snapshot, err := r.client.Snapshot(ctx, r.brokerName)
	if err != nil {
		return BackedUp{}, err
	}
	defer snapshot.Close()
	next.BackupPlan = snapshot.BackupPlan
	if r.mayRetry = r.last.Group == "" || r.last.Group == next.Group; !r.mayRetry {
		return BackedUp{}, fmt.Errorf("%s holds a backup of another group, or of %s before it was restored, repaired or founded anew, "+
			"and that is not overwritten: name another folder", r.dir, r.brokerName)
	}

	result := BackedUp{BrokerName: r.brokerName, AsOf: next.AsOf, End: next.End}
	if result.Bytes, result.CopiedBytes, err = r.fetch(ctx, snapshot, next.Folder); err != nil {
		_, r.mayRetry = errors.AsType[*admin.BrokerError](err) // This host's disk gets no second chance.
		return result, err
	}
	if err := r.check(ctx, next); err != nil {
		return result, err
	}
	r.mayRetry = false
	return result, r.complete(next)
}

func (r *backupRun) fetch(ctx context.Context, snapshot *admin.Snapshot, folder string) (total, copied int64, err error) {
	logDir := filepath.Join(r.dir, folder)
	if err := vfs.OS.MakeDir(logDir); err != nil {
		return 0, 0, err
	}
	wanted := commitlog.Manifest{End: snapshot.End}
	files := map[string]protocol.BackupFile{}
	for _, f := range snapshot.Files {
		name := commitlog.ManifestFile(f).Name()
		if total += f.Size; r.atHand[f] == "" || os.Link(r.atHand[f], filepath.Join(logDir, name)) != nil { // Not every file system has links.
			wanted.Files, files[name] = append(wanted.Files, commitlog.ManifestFile(f)), f
		}
	}
	advance := r.progress("copying", wanted.Bytes())
	return total, wanted.Bytes(), commitlog.Copy(vfs.OS, logDir, wanted, commitlog.HardState{}, func(name string, part commitlog.Extent) ([]byte, error) {
		f := files[name]
		data, err := snapshot.Read(ctx, f.Position, part.Start, part.Size)
		if advance(int64(len(data))); err == nil && part.Start+int64(part.Size) == f.Size {
			r.keepAtHand(folder, f)
		}
		return data, err
	})
}

func (r *backupRun) check(ctx context.Context, b backup) error {
	verdict, err := verifyLog(ctx, filepath.Join(r.dir, b.Folder), r.progress)
	switch {
	case verdict.boundary != b.Boundary && ctx.Err() == nil:
		return errors.Join(errors.New("retention cut the log while it was being copied; run the command again"), err)
	case len(verdict.Damage) > 0:
		maps.DeleteFunc(r.atHand, func(_ protocol.BackupFile, path string) bool { // It may have rotted here.
			return slices.ContainsFunc(verdict.Damage, func(d Damage) bool { return filepath.Base(d.File) == filepath.Base(path) })
		})
		return fmt.Errorf("the copy is damaged at %s. So may the master's log be: switch over, or stop it and run 'escrowmq store verify'",
			verdict.Damage[0].Detail)
	default:
		return err
	}
}

func (r *backupRun) complete(b backup) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return vfs.WriteFile(vfs.OS, filepath.Join(r.dir, server.BackupFile), data)
}

// tidy deletes every copy but the one that the folder's backup names.
func (r *backupRun) tidy() (err error) {
	var kept backup
	if exists(filepath.Join(r.dir, server.BackupFile)) {
		if kept, err = readBackup(r.dir); err != nil {
			return err
		}
	}
	names, err := vfs.OS.List(r.dir)
	for _, name := range names {
		if copyName.MatchString(name) && name != kept.Folder {
			err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, name)))
		}
	}
	return err
}
