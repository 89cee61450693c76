package server

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// What the store tools leave in a folder.
const (
	BackupFile  = "backup.json" // says that a backup is complete
	DraftFolder = "unfinished"  // the log that a restore or a repair is writing
)

// rocketMQFiles are found in RocketMQ's stores and never in EscrowMQ's.
var rocketMQFiles = []string{
	"commitlog/" + strings.Repeat("[0-9]", 20), "consumequeue", "config/topics.json", "checkpoint", "abort",
}

// claimStore is LockStore for a broker that is about to start.
func claimStore(dir string) (release func() error, err error) {
	if err := CheckStore(dir); err != nil {
		return nil, err
	}
	return LockStore(dir)
}

// LockStore locks a store's folder against brokers and store tools, and returns the function that releases it.
// It creates the folder if need be, but does not touch one that is RocketMQ's.
func LockStore(dir string) (release func() error, err error) {
	for _, pattern := range rocketMQFiles {
		if found, _ := fs.Glob(os.DirFS(dir), pattern); len(found) > 0 {
			return nil, fmt.Errorf("%s holds a RocketMQ store (it has %s), which EscrowMQ cannot read and has left untouched: "+
				"set storePathRootDir to another folder", dir, found[0])
		}
	}
	if err := vfs.OS.MakeDir(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is locked: it is in use by another broker or command, which must stop first", dir)
	}
	return lock.Unlock, nil
}

// CheckStore refuses a folder that has no log, but must not be taken for an empty store.
func CheckStore(dir string) error {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	switch {
	case has(replica.LogFolder):
		return nil
	case has(BackupFile):
		return fmt.Errorf("%s is a backup: make a store from it with 'escrowmq restore'", dir)
	case has(DraftFolder):
		return fmt.Errorf("a restore or repair of %s was interrupted: run the restore again or, for a repair, "+
			"first rename the newest set-aside-* folder there to %s", dir, replica.LogFolder)
	default:
		return nil
	}
}
