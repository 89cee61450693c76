package vfs

import (
	"errors"
	"io/fs"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxOpenReaders keeps a store of any size within a modest number of descriptors.
	maxOpenReaders = 128
	// readerLife is how long a file stays open, so that one that is no longer read holds no memory.
	readerLife = 5 * time.Second
)

// Readers reads from many files while keeping only some of them open. It is safe for concurrent use.
type Readers struct {
	disk FS
	mu   sync.Mutex                        // held to replace open
	open atomic.Pointer[map[string]reader] // never changed, so that reading takes no lock
}

type reader struct {
	ReadableFile
	expiry *time.Timer
}

// NewReaders returns Readers of the files on disk.
func NewReaders(disk FS) *Readers {
	r := &Readers{disk: disk}
	r.open.Store(&map[string]reader{})
	return r
}

// Gather is ReadableFile.Gather on the file at path.
func (r *Readers) Gather(path string, dst []byte, extents ...Extent) ([]byte, error) {
	for {
		file, err := r.get(path)
		if err != nil {
			return dst, err
		}
		// The file may have been closed meanwhile.
		if gathered, err := file.Gather(dst, extents); !errors.Is(err, fs.ErrClosed) {
			return gathered, err
		}
	}
}

func (r *Readers) get(path string) (file ReadableFile, err error) {
	if found, ok := (*r.open.Load())[path]; ok {
		return found.ReadableFile, nil
	}
	if file, err = r.disk.OpenForReading(path); err != nil {
		return nil, err
	}
	opened := reader{ReadableFile: file, expiry: time.AfterFunc(readerLife, func() { r.Forget(path) })}
	r.change(func(open map[string]reader) {
		for victim := range open { // in random order
			if len(open) < maxOpenReaders {
				break
			}
			delete(open, victim)
		}
		open[path] = opened
	})
	return file, nil
}

// Forget closes a file, as one that has been replaced or removed must be.
func (r *Readers) Forget(path string) { r.change(func(open map[string]reader) { delete(open, path) }) }

// Close closes every file.
func (r *Readers) Close() { r.change(func(open map[string]reader) { clear(open) }) }

// change edits a copy of the set of open files, and closes those that are no longer in it.
func (r *Readers) change(edit func(map[string]reader)) {
	r.mu.Lock()
	before := *r.open.Load()
	after := maps.Clone(before)
	edit(after)
	r.open.Store(&after)
	r.mu.Unlock()

	for path, old := range before {
		if after[path] != old {
			old.expiry.Stop()
			_ = old.Close() // Nothing was written through it.
		}
	}
}
