// Package storetool backs up, restores, verifies, dumps and repairs stores. docs/backup.md is its manual.
//
// Nothing here changes a log. A restore and a repair write a new one beside it, replaying each entry
// as they go, and give it its place only once it is whole and synced.
package storetool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/server"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Progress is told of each long step and its size in bytes. What it returns is told of the bytes as they are done.
type Progress func(step string, total int64) (advance func(bytes int64))

var quiet = slog.New(slog.DiscardHandler)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// lockLog locks a store, and returns the folder of its log.
func lockLog(dir string) (logDir string, release func() error, err error) {
	if err := server.CheckStore(dir); err != nil {
		return "", nil, err
	}
	if logDir = filepath.Join(dir, replica.LogFolder); !exists(logDir) {
		return "", nil, fmt.Errorf("%s is not a store, since it has no %s folder: name a broker's storePathRootDir", dir, replica.LogFolder)
	}
	if release, err = server.LockStore(dir); err != nil {
		return "", nil, err
	}
	if err := replica.CheckNotCopying(vfs.Frozen, logDir); err != nil {
		return "", nil, errors.Join(fmt.Errorf("%s has no whole log; start its broker, which goes on by itself: %w", dir, err), release())
	}
	return logDir, release, nil
}

// withLog calls read with the folder of the log of a store or a backup.
func withLog(dir string, read func(logDir string) error) error {
	if exists(filepath.Join(dir, server.BackupFile)) {
		backup, err := readBackup(dir)
		if err != nil {
			return err
		}
		return read(filepath.Join(dir, backup.Folder))
	}
	logDir, release, err := lockLog(dir)
	if err != nil {
		return err
	}
	return errors.Join(read(logDir), release())
}

// walk is Folder.Walk for a command, which can be interrupted and shows its progress.
func walk(ctx context.Context, folder *commitlog.Folder, w commitlog.Walker, advance func(int64)) (torn bool, err error) {
	return folder.Walk(watchedWalker{w, ctx, advance})
}

type watchedWalker struct {
	commitlog.Walker
	ctx     context.Context
	advance func(int64)
}

func (w watchedWalker) Entry(e commitlog.Entry, end int64) error {
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	w.advance(e.Size())
	return w.Walker.Entry(e, end)
}

// batchOf returns an entry's header and records, or nothing unless it is a batch.
func batchOf(e commitlog.Entry) (header record.BatchHeader, records []byte, err error) {
	if e.Kind != commitlog.KindBatch || len(e.Data) == 0 {
		return header, nil, nil
	}
	return record.SplitBatch(e.Data)
}

// Damage is a place where a log cannot be read.
type Damage struct {
	File     string `json:"file"`
	Position int64  `json:"position"`
	End      int64  `json:"end"` // the position where it can be read again
	Detail   string `json:"detail"`
}

func damageOf(hole commitlog.Hole) Damage {
	return Damage{File: hole.File, Position: hole.Position, End: hole.End, Detail: hole.Detail()}
}
