package vfs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which spares a journal commit when its size is unchanged.
func (f osFile) Sync() error {
	if err := unix.Fdatasync(int(f.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}

// Allocate claims space without writing it.
func (f osFile) Allocate(bytes int64) error {
	return os.NewSyscallError("fallocate", unix.Fallocate(int(f.Fd()), 0, 0, bytes))
}

func (osFS) Uncache(path string, part Extent) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_ = unix.Fadvise(int(file.Fd()), part.Start, int64(part.Size), unix.FADV_DONTNEED)
	}
}
