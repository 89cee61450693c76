package simdisk

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
)

const sectorBytes = 512

type inode struct {
	data    []byte   // as the running system sees it
	durable []byte   // as of the last sync
	changes []change // since then, in order
}

// change is a write within one sector or, without data, a truncation.
type change struct {
	offset int
	data   []byte
}

func (c change) applyTo(contents []byte) []byte {
	end := c.offset + len(c.data)
	contents = append(contents, make([]byte, max(0, end-len(contents)))...)
	if c.data == nil {
		return contents[:end]
	}
	copy(contents[c.offset:], c.data)
	return contents
}

func (n *inode) record(c change) {
	n.data = c.applyTo(n.data)
	n.changes = append(n.changes, c)
}

func (n *inode) afterPowerCut(random *rand.Rand) *inode {
	survival := []float64{0, 0.5, 0.99, 1}[random.IntN(4)]
	contents := slices.Clone(n.durable)
	for _, c := range n.changes {
		if random.Float64() < survival {
			contents = c.applyTo(contents)
		}
	}
	return &inode{data: contents, durable: slices.Clone(contents)}
}

// file is a vfs.File. The disk's lock guards it.
type file struct {
	disk   *Disk
	node   *inode
	closed bool
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.closed {
		return 0, fs.ErrClosed
	}
	n := copy(p, f.node.data[min(int(offset), len(f.node.data)):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	written := 0
	err := f.disk.change(func() error {
		for p := slices.Clone(p); written < len(p); {
			at := int(offset) + written
			n := min(len(p)-written, sectorBytes-at%sectorBytes)
			f.node.record(change{offset: at, data: p[written : written+n]})
			written += n
		}
		return nil
	})
	return written, err
}

func (f *file) Truncate(size int64) error {
	return f.disk.change(func() error {
		f.node.record(change{offset: int(size)})
		return nil
	})
}

func (f *file) Sync() error {
	return f.disk.change(func() error {
		for _, c := range f.node.changes {
			f.node.durable = c.applyTo(f.node.durable)
		}
		f.node.changes = nil
		return nil
	})
}

func (f *file) Size() (int64, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return int64(len(f.node.data)), nil
}

func (f *file) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	f.closed = true
	return nil
}
