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
)

// FS is a file system. Missing files give errors that match fs.ErrNotExist.
type FS interface {
	// Create opens a file for reading and writing, and empties it if it exists.
	Create(path string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	Remove(path string) error
	Rename(from, to string) error
	// List returns the sorted names in a folder.
	List(dir string) ([]string, error)
	// MakeDir durably creates a folder and its parents, unless they exist.
	MakeDir(dir string) error
	SyncDir(dir string) error
}

// File is an open file, safe for concurrent use. After Close, its errors match fs.ErrClosed.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// TempSuffix ends the name of a file that WriteFile has not finished. It may be deleted.
const TempSuffix = ".tmp"

// WriteFile durably creates or replaces a file: after a crash it is there whole, or not at all.
func WriteFile(disk FS, path string, data []byte) error {
	temp := path + TempSuffix
	file, err := disk.Create(temp)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err == nil {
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
