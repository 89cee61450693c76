package vfs

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which spares a journal commit when its size is unchanged.
func (f osFile) Sync() error {
	if err := unix.Fdatasync(int(f.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}
