package vfs

import (
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	chunkBytes = 256 << 10
	// probeEvery is how many reads of a chunk make it worth asking whether it is in memory.
	probeEvery = 8
	resident   = -1
)

// mappedFile reads from the page cache without a system call, which halves the cost of serving
// a small message. It does so only where the kernel has said that the pages are there: a goroutine
// that waits for the disk in a page fault keeps its processor, and stalls the collector too.
type mappedFile struct {
	Plain
	mu     sync.RWMutex // keeps data mapped
	data   []byte
	chunks []atomic.Int32 // resident, or how often each has been read
}

func (osFS) OpenForReading(path string) (ReadableFile, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &mappedFile{Plain: Plain{opened}}
	// Whatever is not mapped, now or because the file grows, is read the ordinary way.
	if info, err := opened.Stat(); err == nil {
		f.data, _ = unix.Mmap(int(opened.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
		f.chunks = make([]atomic.Int32, len(f.data)/chunkBytes+1)
	}
	return f, nil
}

func (f *mappedFile) Gather(dst []byte, extents []Extent) ([]byte, error) {
	if gathered := f.copyAll(dst, extents); gathered != nil {
		return gathered, nil
	}
	return f.Plain.Gather(dst, extents)
}

// copyAll is Gather from memory, or nil unless all of the extents are there.
func (f *mappedFile) copyAll(dst []byte, extents []Extent) []byte {
	f.mu.RLock()
	defer f.mu.RUnlock()
	all := true
	for _, e := range extents {
		last := e.Start + int64(e.Size) - 1
		if e.Size <= 0 || e.Size > chunkBytes || e.Start < 0 || last >= int64(len(f.data)) {
			return nil
		}
		all = f.isResident(e.Start/chunkBytes) && f.isResident(last/chunkBytes) && all
	}
	if !all {
		return nil
	}
	// A page can still be gone, and its disk failing. The ordinary read then reports that.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	touch(f.data, extents)
	for _, e := range extents {
		dst = append(dst, f.data[e.Start:e.Start+int64(e.Size)]...)
	}
	return dst
}

// touch loads the extents' first cache lines all at once. The processor waits for many
// such loads side by side, but for only one or two long copies.
//
//go:noinline
func touch(data []byte, extents []Extent) (sum byte) {
	const cacheLine, most = 64, 2048
	for _, e := range extents {
		for at := 0; at < min(e.Size, most); at += cacheLine {
			sum += data[e.Start+int64(at)]
		}
	}
	return sum
}

func (f *mappedFile) isResident(chunk int64) bool {
	state := &f.chunks[chunk]
	reads := state.Load()
	if reads == resident {
		return true
	}
	if !state.CompareAndSwap(reads, reads+1) || (reads+1)%probeEvery != 0 {
		return false
	}
	part := f.data[chunk*chunkBytes : min((chunk+1)*chunkBytes, int64(len(f.data)))]
	pages := make([]byte, (len(part)-1)/os.Getpagesize()+1)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&part[0])), uintptr(len(part)), uintptr(unsafe.Pointer(&pages[0])))
	if errno != 0 || slices.ContainsFunc(pages, func(page byte) bool { return page&1 == 0 }) {
		return false
	}
	state.Store(resident)
	return true
}

func (f *mappedFile) Close() error {
	f.mu.Lock()
	data := f.data
	f.data = nil
	f.mu.Unlock()
	if data != nil {
		_ = unix.Munmap(data) // Fails only for what is not a mapping.
	}
	return f.Plain.Close()
}
