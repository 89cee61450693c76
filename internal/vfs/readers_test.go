package vfs

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
)

func TestReadersKeepFewFilesOpenUnderConcurrentUse(t *testing.T) {
	const files = 2 * maxOpenReaders
	dir := filepath.Join(t.TempDir(), "a", "b")
	if err := OS.MakeDir(dir); err != nil {
		t.Fatal(err)
	}
	path := func(i int) string { return filepath.Join(dir, fmt.Sprint(i%files)) }
	for i := range files {
		if err := WriteFile(OS, path(i), []byte{byte(i)}); err != nil {
			t.Fatal(err)
		}
	}

	readers := NewReaders(OS)
	defer readers.Close()
	var reading sync.WaitGroup
	for range 8 {
		reading.Go(func() {
			for i := range 4 * files {
				got := make([]byte, 1)
				if err := readers.ReadAt(path(i), got, 0); err != nil || got[0] != byte(i%files) {
					t.Errorf("file %d gave %v, %v", i, got, err)
				}
			}
		})
	}
	reading.Wait()
	if len(readers.open) > maxOpenReaders {
		t.Errorf("%d files are open", len(readers.open))
	}
}
