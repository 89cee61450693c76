package commitlog

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

const hardStateName = "hardstate"

// HardState is what a replica must remember beside its entries.
type HardState struct {
	ID     uint64 // the replica's Raft id; 0 in a new log
	Term   uint64
	Vote   uint64
	Commit uint64
	// Gap is how many positions and offsets may have been given out for writes that the log lacks. It is set
	// while writes are acknowledged before they are synced, and when a replica is made master by force.
	Gap int64
}

// hardStateFile is rewritten in place, which is atomic since it fits in a sector.
type hardStateFile struct {
	file  vfs.File
	block hardStateBlock
}

type hardStateBlock struct {
	Version uint32
	State   HardState
	// Synced vouches for the last frames, as each frame does for those before it.
	Synced int64
}

func createHardState(disk vfs.FS, dir string) error {
	return vfs.WriteFile(disk, filepath.Join(dir, hardStateName), encodeBlock(hardStateBlock{Version: FormatVersion}))
}

func openHardState(disk vfs.FS, dir string) (hardStateFile, error) {
	var h hardStateFile
	path := filepath.Join(dir, hardStateName)
	data, err := vfs.ReadFile(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		return h, &CorruptionError{File: path, Reason: "the file is missing"}
	} else if err != nil {
		return h, err
	}
	if !decodeBlock(data, &h.block) {
		return h, &CorruptionError{File: path, Reason: "its checksum does not match"}
	}
	if err := checkVersion(path, h.block.Version); err != nil {
		return h, err
	}
	h.file, err = disk.Open(path)
	return h, err
}

// HardState returns what was last set.
func (l *Log) HardState() HardState { return l.hard.block.State }

// SetHardState writes state, and how far the log is synced, if either has changed.
// The write is durable only after SyncHardState.
func (l *Log) SetHardState(state HardState) error {
	block := hardStateBlock{Version: FormatVersion, State: state, Synced: l.synced}
	if block == l.hard.block {
		return nil
	}
	l.hard.block = block
	_, err := l.hard.file.WriteAt(encodeBlock(block), 0)
	return err
}

// SyncHardState makes the hard state durable.
func (l *Log) SyncHardState() error { return l.hard.file.Sync() }
