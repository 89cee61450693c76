package vfs

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
)

// Cushion is an FS that sets some space aside in a file. When something else has filled the
// volume, the write that finds it full deletes that file and is tried again.
type Cushion struct {
	FS
	path  string
	spent atomic.Bool

	mu        sync.Mutex
	isInPlace bool
}

// NewCushion returns a Cushion that has no space until Restore.
func NewCushion(disk FS, path string) *Cushion { return &Cushion{FS: disk, path: path} }

// IsSpent reports whether the volume has been found full since the last Restore.
func (c *Cushion) IsSpent() bool { return c.spent.Load() }

// Restore sets so many bytes aside, unless that has been done. Not every file system can.
func (c *Cushion) Restore(bytes int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isInPlace {
		return nil
	}
	file, err := c.FS.Create(c.path)
	if err == nil {
		if allocator, can := file.(interface{ Allocate(int64) error }); can {
			err = allocator.Allocate(bytes)
		}
		err = errors.Join(err, file.Close())
	}
	if isFull(err) { // A quota can say so while the volume has room.
		_ = c.Remove(c.path) // It may not have been made.
	}
	c.isInPlace = !isFull(err) // Any other failure is not worth repeating until the volume has been full.
	c.spent.Store(isFull(err))
	return err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// softens reports whether err is worth another try, since there may now be room.
func (c *Cushion) softens(err error) bool {
	if !isFull(err) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent.Store(true)
	c.isInPlace = false
	_ = c.Remove(c.path) // Another write may have done so just now.
	return true
}

// Create implements FS.
func (c *Cushion) Create(path string) (File, error) {
	file, err := c.FS.Create(path)
	if c.softens(err) {
		file, err = c.FS.Create(path)
	}
	return c.cover(file, err)
}

// Open implements FS.
func (c *Cushion) Open(path string) (File, error) { return c.cover(c.FS.Open(path)) }

func (c *Cushion) cover(file File, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return cushionedFile{file, c}, nil
}

type cushionedFile struct {
	File
	cushion *Cushion
}

func (f cushionedFile) WriteAt(data []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(data, offset)
	if err != nil && f.cushion.softens(err) {
		return f.File.WriteAt(data, offset)
	}
	return n, err
}
