package scale

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/test/rig"
)

const mebibyte = 1 << 20

// Names in /metrics.
const (
	liveHeap  = "go_gc_heap_live_bytes"
	openFiles = "process_open_fds"
	logEnd    = "escrowmq_log_end_bytes"
)

// report logs a figure beside its target.
func report(t *testing.T, meets bool, target, format string, args ...any) {
	t.Helper()
	verdict := "misses"
	if meets {
		verdict = "meets"
	}
	t.Logf("%s (%s %s)", fmt.Sprintf(format, args...), verdict, target)
}

// require is report for a figure that does not depend on the machine's speed, so that a miss fails the test.
func require(t *testing.T, meets bool, target, format string, args ...any) {
	t.Helper()
	if report(t, meets, target, format, args...); !meets {
		t.Fail()
	}
}

func (s *scene) metric(name string) float64 {
	s.t.Helper()
	value, found := s.server.Metrics(s.t)[name]
	if !found {
		s.t.Fatalf("there is no metric %s", name)
	}
	return value
}

// heapMiB returns the live heap at the next collection, which the garbage of its own scrapes brings on.
func (s *scene) heapMiB() float64 {
	const collections = "go_gc_duration_seconds_count"
	for before, deadline := s.metric(collections), time.Now().Add(rig.Patience); s.metric(collections) == before; {
		if time.Now().After(deadline) {
			s.t.Fatal("the server collects no garbage")
		}
	}
	return s.metric(liveHeap) / mebibyte
}

// eachFile visits the store's files, but for any that are deleted meanwhile.
func (s *scene) eachFile(visit func(path string, size int64)) {
	rig.Must(s.t, filepath.WalkDir(s.server.StoreDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, gone := entry.Info(); gone == nil {
				visit(path, info.Size())
			}
		}
		return err
	}))
}

func (s *scene) storeMiB() (sum float64) {
	s.eachFile(func(_ string, size int64) { sum += float64(size) / mebibyte })
	return sum
}

// evict takes the store's files out of the page cache, on Linux.
func (s *scene) evict() {
	s.eachFile(func(path string, size int64) { vfs.OS.Uncache(path, vfs.Extent{Size: int(size)}) })
}
