package storetool

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/server"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Restored is what came of Restore.
type Restored struct {
	BrokerName string    `json:"brokerName"`
	AsOf       time.Time `json:"asOf"`
	OpenHalves int       `json:"openHalves"`
	Timers     int       `json:"timers"`
	Skipped    int64     `json:"skipped"` // positions, and offsets of every queue
}

// Restore makes a store from a backup, for the only broker of a new group.
func Restore(ctx context.Context, dir, store string, progress Progress) (result Restored, err error) {
	backup, err := readBackup(dir)
	if err != nil {
		return result, err
	}
	release, err := server.LockStore(store)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, release()) }()
	for _, name := range []string{replica.LogFolder, server.BackupFile} {
		if exists(filepath.Join(store, name)) {
			return result, fmt.Errorf("%s already has a %s, and a restore overwrites nothing: name a new folder", store, name)
		}
	}

	source, err := commitlog.Inspect(vfs.Frozen, filepath.Join(dir, backup.Folder))
	if err != nil {
		return result, err
	}
	d, err := newDraft(store, source)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if _, err := walk(ctx, source, restorer{d}, progress("restoring", source.Bytes)); err != nil {
		return result, err
	}
	if d.log.End() != backup.End {
		return result, fmt.Errorf("the backup should end at position %d, but ends at %d: restore another", backup.End, d.log.End())
	}

	held := d.state.Holdings()
	result = Restored{BrokerName: backup.BrokerName, AsOf: backup.AsOf, OpenHalves: held.OpenHalves, Timers: held.Timers}
	if err = d.secede(protocol.MasterID); err == nil {
		result.Skipped, err = d.skip(backup.End, d.state.Latest())
	}
	if err == nil {
		err = d.finish()
	}
	if err == nil {
		err = d.install()
	}
	return result, err
}

type restorer struct {
	*draft
}

func (r restorer) Entry(e commitlog.Entry, end int64) error { return r.copy(e, end) }

func (r restorer) Hole(hole commitlog.Hole) error {
	return fmt.Errorf("the backup is damaged at %s; restore another", hole.Detail())
}
