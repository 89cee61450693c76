package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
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
				if got, err := readers.Gather(path(i), nil, Extent{Size: 1}); err != nil || got[0] != byte(i%files) {
					t.Errorf("file %d gave %v, %v", i, got, err)
				}
			}
		})
	}
	reading.Wait()
	if open := len(*readers.open.Load()); open > maxOpenReaders {
		t.Errorf("%d files are open", open)
	}
}

// Enough reads make the file's pages count as resident, so both ways of reading are tried.
func TestGatherGivesTheSameBytesHotOrColdAndNoticesAShortFile(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "f"), make([]byte, 1<<20)
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(data)
	if err := WriteFile(OS, path, data); err != nil {
		t.Fatal(err)
	}
	readers := NewReaders(OS)
	defer readers.Close()
	for range 500 {
		var extents []Extent
		want := []byte("kept")
		for range 4 {
			start, size := int(random.Uint64()%(1<<20-5000)), int(random.Uint64()%5000)
			extents, want = append(extents, Extent{Start: int64(start), Size: size}), append(want, data[start:start+size]...)
		}
		if got, err := readers.Gather(path, []byte("kept"), extents...); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%v gave other bytes, or %v", extents, err)
		}
	}

	if err := os.Truncate(path, 1<<19); err != nil {
		t.Fatal(err)
	}
	got, err := readers.Gather(path, nil, Extent{Size: 9}, Extent{Start: 1<<20 - 9, Size: 9})
	if !errors.Is(err, io.EOF) || !bytes.Equal(got, data[:9]) {
		t.Fatalf("got %v, %v", got, err)
	}
}
