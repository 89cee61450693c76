package vfs

import (
	"errors"
	"io/fs"
	"sync"
)

// maxOpenReaders keeps a store of any size within a modest number of descriptors.
const maxOpenReaders = 128

// Readers reads from many files while keeping only some of them open. It is safe for concurrent use.
type Readers struct {
	disk FS
	mu   sync.Mutex
	open map[string]File
}

// NewReaders returns Readers of the files on disk.
func NewReaders(disk FS) *Readers {
	return &Readers{disk: disk, open: map[string]File{}}
}

// ReadAt fills p from a file. If the file is too short, the error is io.EOF.
func (r *Readers) ReadAt(path string, p []byte, offset int64) error {
	for {
		file, err := r.get(path)
		if err != nil {
			return err
		}
		// Another reader may have closed the file to make room.
		if _, err := file.ReadAt(p, offset); !errors.Is(err, fs.ErrClosed) {
			return err
		}
	}
}

func (r *Readers) get(path string) (File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if file, ok := r.open[path]; ok {
		return file, nil
	}
	for victim := range r.open { // in random order
		if len(r.open) < maxOpenReaders {
			break
		}
		r.close(victim)
	}
	file, err := r.disk.Open(path)
	if err == nil {
		r.open[path] = file
	}
	return file, err
}

// Forget closes a file that has been replaced or removed.
func (r *Readers) Forget(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.close(path)
}

// Close closes every file.
func (r *Readers) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for path := range r.open {
		r.close(path)
	}
}

func (r *Readers) close(path string) {
	if file, ok := r.open[path]; ok {
		_ = file.Close() // Nothing was written through it.
		delete(r.open, path)
	}
}
