// Package vfs is the small interface through which EscrowMQ reaches a disk, so that
// tests can put a simulated one (package simdisk) in its place.
//
// Nothing is durable until it is synced: a file's bytes by File.Sync, and its name by
// FS.SyncDir. A write within one 512-byte sector is assumed to be atomic.
package vfs

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
)

// FS is a file system. Missing files give errors that match fs.ErrNotExist.
type FS interface {
	// Create opens a file for reading and writing, and empties it if it exists.
	Create(path string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	// OpenForReading opens an existing file for many small reads, for a short while.
	OpenForReading(path string) (ReadableFile, error)
	// Uncache hints that a part of a file will not be read soon.
	Uncache(path string, part Extent)
	Remove(path string) error
	Rename(from, to string) error
	// List returns the sorted names in a folder.
	List(dir string) ([]string, error)
	// MakeDir durably creates a folder and its parents, unless they exist.
	MakeDir(dir string) error
	SyncDir(dir string) error
	// Space returns the free and the total bytes of the volume that a folder is on.
	Space(dir string) (free, total int64, err error)
}

// Extent is a run of bytes.
type Extent struct {
	Start int64
	Size  int
}

// ReadableFile is an open file, safe for concurrent use. After Close, its errors match fs.ErrClosed.
type ReadableFile interface {
	io.Closer
	// Gather appends some extents of the file to dst, and on an error those before it.
	// If the file is too short, the error is io.EOF.
	Gather(dst []byte, extents []Extent) ([]byte, error)
}

// Plain is the ReadableFile that does one read for each extent.
type Plain struct {
	File interface {
		io.ReaderAt
		io.Closer
	}
}

// Close implements ReadableFile.
func (p Plain) Close() error { return p.File.Close() }

// Gather implements ReadableFile.
func (p Plain) Gather(dst []byte, extents []Extent) ([]byte, error) {
	for _, extent := range extents {
		grown := slices.Grow(dst, extent.Size)[:len(dst)+extent.Size]
		if _, err := p.File.ReadAt(grown[len(dst):], extent.Start); err != nil {
			return dst, err
		}
		dst = grown
	}
	return dst, nil
}

// File is a file that is open for reading and writing.
type File interface {
	io.Closer
	io.ReaderAt
	io.WriterAt
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// TempSuffix ends the name of a file that WriteFile has not finished. It may be deleted.
const TempSuffix = ".tmp"

// WriteFile durably creates or replaces a file: after a crash it is there whole, or not at all.
func WriteFile(disk FS, path string, data []byte) error {
	return StreamFile(disk, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// StreamFile is WriteFile for contents that need not all be in memory at once.
func StreamFile(disk FS, path string, write func(io.Writer) error) error {
	temp := path + TempSuffix
	file, err := disk.Create(temp)
	if err != nil {
		return err
	}
	if err = write(io.NewOffsetWriter(file, 0)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, disk.Remove(temp))
	}
	if err := disk.Rename(temp, path); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

// ReadFile returns a file's contents.
func ReadFile(disk FS, path string) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, size), data)
	return data, err
}
