// Package simdisk is a disk in memory whose power can be cut.
//
// A cut keeps what was synced. Of the rest it keeps a random part, sector by sector and
// name by name, so that writes are torn and later ones survive earlier ones.
package simdisk

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// ErrPowerCut is what every change fails with once the power is off.
var ErrPowerCut = errors.New("the power is off")

// Disk is a vfs.FS. Folders exist as soon as they are named.
type Disk struct {
	mu      sync.Mutex
	names   map[string]*inode // as the running system sees them
	durable map[string]*inode // as of each folder's last sync
	fuse    int               // how many more changes succeed; negative means all
}

// New returns an empty disk.
func New() *Disk {
	return &Disk{names: map[string]*inode{}, durable: map[string]*inode{}, fuse: -1}
}

// CutPowerAfter lets that many more changes and syncs succeed, and fails all that follow.
func (d *Disk) CutPowerAfter(changes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fuse = changes
}

// Reboot cuts the power, if it is still on, and returns the disk as it is found afterwards.
func (d *Disk) Reboot(random *rand.Rand) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fuse = 0

	paths := slices.AppendSeq(slices.Collect(maps.Keys(d.names)), maps.Keys(d.durable))
	slices.Sort(paths)
	found := New()
	for _, path := range slices.Compact(paths) {
		node := d.durable[path]
		if random.IntN(2) == 0 {
			node = d.names[path]
		}
		if node != nil {
			found.names[path] = node.afterPowerCut(random)
		}
	}
	found.durable = maps.Clone(found.names)
	return found
}

// change runs apply under the lock, unless the power is off.
func (d *Disk) change(apply func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fuse == 0 {
		return ErrPowerCut
	}
	d.fuse--
	return apply()
}

func notFound(path string) error {
	return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// Create implements vfs.FS.
func (d *Disk) Create(path string) (vfs.File, error) {
	node := &inode{}
	err := d.change(func() error {
		d.names[path] = node
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &file{disk: d, node: node}, nil
}

// Open implements vfs.FS.
func (d *Disk) Open(path string) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[path] == nil {
		return nil, notFound(path)
	}
	return &file{disk: d, node: d.names[path]}, nil
}

// OpenForReading implements vfs.FS.
func (d *Disk) OpenForReading(path string) (vfs.ReadableFile, error) {
	file, err := d.Open(path)
	return vfs.Plain{File: file}, err
}

// Uncache implements vfs.FS.
func (d *Disk) Uncache(string, vfs.Extent) {}

// Remove implements vfs.FS.
func (d *Disk) Remove(path string) error {
	return d.change(func() error {
		if d.names[path] == nil {
			return notFound(path)
		}
		delete(d.names, path)
		return nil
	})
}

// Rename implements vfs.FS.
func (d *Disk) Rename(from, to string) error {
	return d.change(func() error {
		if d.names[from] == nil {
			return notFound(from)
		}
		d.names[to] = d.names[from]
		delete(d.names, from)
		return nil
	})
}

// List implements vfs.FS.
func (d *Disk) List(dir string) ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var names []string
	for path := range d.names {
		if filepath.Dir(path) == dir {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return names, nil
}

// MakeDir implements vfs.FS.
func (d *Disk) MakeDir(string) error { return nil }

// Space implements vfs.FS. The disk is never short.
func (d *Disk) Space(string) (free, total int64, err error) { return 1 << 40, 1 << 40, nil }

// SyncDir implements vfs.FS.
func (d *Disk) SyncDir(dir string) error {
	return d.change(func() error {
		maps.DeleteFunc(d.durable, func(path string, _ *inode) bool { return filepath.Dir(path) == dir })
		for path, node := range d.names {
			if filepath.Dir(path) == dir {
				d.durable[path] = node
			}
		}
		return nil
	})
}
