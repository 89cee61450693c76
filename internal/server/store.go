package server

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// rocketMQFiles are found in RocketMQ's stores and never in EscrowMQ's.
var rocketMQFiles = []string{
	"commitlog/" + strings.Repeat("[0-9]", 20), "consumequeue", "config/topics.json", "checkpoint", "abort",
}

// claimStore locks a store's folder against other brokers, and returns the function that releases it.
// It creates the folder if need be, but does not touch one that is RocketMQ's.
func claimStore(dir string) (release func() error, err error) {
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
		return nil, fmt.Errorf("%s is locked: it is in use by another broker", dir)
	}
	return lock.Unlock, nil
}
