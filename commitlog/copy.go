package commitlog

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// copyChunkBytes is how much of a file is asked for at a time.
const copyChunkBytes = 2 << 20

// Manifest lists the files that make a copy of a log, up to some entry.
type Manifest struct {
	Files []ManifestFile
	End   int64 // the position after that entry
}

// ManifestFile is a file, or the first part of one.
type ManifestFile struct {
	Name string
	Size int64
}

// Manifest describes the log up to a synced entry, which ends at a position.
func (l *Log) Manifest(end int64) (Manifest, error) {
	manifest := Manifest{End: end}
	if l.Boundary() > 0 {
		base, err := l.disk.Open(l.basePath())
		if err != nil {
			return manifest, err
		}
		defer base.Close()
		size, err := base.Size()
		if err != nil {
			return manifest, err
		}
		manifest.Files = append(manifest.Files, ManifestFile{Name: baseName, Size: size})
	}
	for _, segment := range l.Segments() {
		if last := end; segment.Base < end {
			if segment.End != 0 {
				last = min(end, segment.End)
			}
			manifest.Files = append(manifest.Files, ManifestFile{Name: filepath.Base(segment.path), Size: segment.offsetOf(last)})
		}
	}
	return manifest, nil
}

func checkCopiedName(name string) error {
	if _, isSegment := ParseFileName(name, segmentSuffix); !isSegment && name != baseName {
		return fmt.Errorf("%.40q is not a file of a CommitLog", name)
	}
	return nil
}

// ReadFile returns a part of one of a manifest's files. Any goroutine may call it.
func (l *Log) ReadFile(name string, part Extent) ([]byte, error) {
	if err := checkCopiedName(name); err != nil {
		return nil, err
	}
	if part.Size < 0 || part.Size > copyChunkBytes {
		return nil, fmt.Errorf("%d bytes is too much to read at once", part.Size)
	}
	file, err := l.disk.Open(filepath.Join(l.dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return vfs.Plain{File: file}.Gather(nil, []Extent{part})
}

// Copy fills an empty folder with a manifest's files, under a hard state of its own. It does not check them.
func Copy(disk vfs.FS, dir string, manifest Manifest, hard HardState, read func(name string, part Extent) ([]byte, error)) error {
	for _, f := range manifest.Files {
		if err := checkCopiedName(f.Name); err != nil {
			return err
		}
		file, err := disk.Create(filepath.Join(dir, f.Name))
		if err != nil {
			return err
		}
		for at := int64(0); at < f.Size && err == nil; at += copyChunkBytes {
			var chunk []byte
			if chunk, err = read(f.Name, Extent{Start: at, Size: int(min(copyChunkBytes, f.Size-at))}); err == nil {
				_, err = file.WriteAt(chunk, at)
			}
		}
		if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return vfs.WriteFile(disk, filepath.Join(dir, hardStateName), encodeBlock(hardStateBlock{Version: FormatVersion, State: hard, Synced: manifest.End}))
}

// KeepNothing is the position for a Clear that sets nothing aside.
const KeepNothing = math.MaxInt64

// Clear empties the folder of a log that is not open. What the log has from a position on is moved to the folder aside.
func Clear(disk vfs.FS, dir string, keepFrom int64, aside string) error {
	names, err := disk.List(dir)
	if err != nil {
		return err
	}
	keeping := keepFrom != KeepNothing
	if keeping {
		if err := disk.MakeDir(aside); err != nil {
			return err
		}
	}
	for _, name := range slices.Backward(names) {
		base, isSegment := ParseFileName(name, segmentSuffix)
		switch path := filepath.Join(dir, name); {
		case !isSegment && name != baseName && name != hardStateName:
		case keeping:
			err = disk.Rename(path, filepath.Join(aside, name))
		default:
			err = disk.Remove(path)
		}
		if err != nil {
			return err
		}
		keeping = keeping && (!isSegment || base > keepFrom)
	}
	if keepFrom != KeepNothing {
		if err := disk.SyncDir(aside); err != nil {
			return err
		}
	}
	return disk.SyncDir(dir)
}
