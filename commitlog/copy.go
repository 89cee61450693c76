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
	Files    []ManifestFile
	Boundary int64 // that the base among them must have
	End      int64 // the position after that entry
}

// BaseFile is the Position of the ManifestFile that is the base.
const BaseFile = -1

// ManifestFile is a file, or the first part of one.
type ManifestFile struct {
	Position int64 // where the segment begins
	Size     int64
	Stamp    uint64 // of a sealed segment, which never changes; otherwise 0
}

// Name returns the file's name in a log's folder.
func (f ManifestFile) Name() string {
	if f.Position == BaseFile {
		return baseName
	}
	return FileName(f.Position, segmentSuffix)
}

// Bytes returns the size of all the files.
func (m Manifest) Bytes() (total int64) {
	for _, f := range m.Files {
		total += f.Size
	}
	return total
}

// Manifest describes the log up to a synced entry, which ends at a position.
func (l *Log) Manifest(end int64) (Manifest, error) {
	a := l.layout.Load()
	manifest := Manifest{Boundary: a.boundary, End: end}
	if a.boundary > 0 {
		size, err := fileSize(l.disk, l.basePath())
		if err != nil {
			return manifest, err
		}
		manifest.Files = append(manifest.Files, ManifestFile{Position: BaseFile, Size: size})
	}
	for _, segment := range a.segments {
		switch {
		case segment.Base >= end:
		case segment.End != 0 && segment.End < end:
			manifest.Files = append(manifest.Files, ManifestFile{Position: segment.Base, Size: segment.offsetOf(segment.End), Stamp: segment.Stamp})
		default:
			manifest.Files = append(manifest.Files, ManifestFile{Position: segment.Base, Size: segment.offsetOf(end)})
		}
	}
	return manifest, nil
}

func fileSize(disk vfs.FS, path string) (int64, error) {
	file, err := disk.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Size()
}

// ReadFile returns a part of one of a manifest's files. Any goroutine may call it.
func (l *Log) ReadFile(name string, part Extent) ([]byte, error) {
	if _, isSegment := ParseFileName(name, segmentSuffix); !isSegment && name != baseName {
		return nil, fmt.Errorf("%.40q is not a file of a CommitLog", name)
	}
	if part.Size < 0 || part.Size > copyChunkBytes {
		return nil, fmt.Errorf("%d bytes is too much to read at once", part.Size)
	}
	return readPart(l.disk, filepath.Join(l.dir, name), part)
}

func readPart(disk vfs.FS, path string, part Extent) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return vfs.Plain{File: file}.Gather(nil, []Extent{part})
}

// Copy fills a folder with a manifest's files, under a hard state of its own. It does not check them.
func Copy(disk vfs.FS, dir string, manifest Manifest, hard HardState, read func(name string, part Extent) ([]byte, error)) error {
	for _, f := range manifest.Files {
		file, err := disk.Create(filepath.Join(dir, f.Name()))
		if err != nil {
			return err
		}
		for at := int64(0); at < f.Size && err == nil; at += copyChunkBytes {
			var chunk []byte
			if chunk, err = read(f.Name(), Extent{Start: at, Size: int(min(copyChunkBytes, f.Size-at))}); err == nil {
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
