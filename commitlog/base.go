package commitlog

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Once a log has been cut, its base file stands for all that came before: a header, then a
// checkpoint that the log does not look into, then the checkpoint's checksum.
const (
	baseName        = "base"
	baseHeaderBytes = 24
)

// ErrExpired means that a position lies before what the log retains.
var ErrExpired = errors.New("the record has expired from the CommitLog")

type baseHeader struct {
	Version  uint32
	Boundary int64 // where the first segment after the checkpoint begins
	Start    int64 // where the first segment that is kept begins: earlier, if bodies there are still needed
}

func (l *Log) basePath() string { return filepath.Join(l.dir, baseName) }

// Boundary returns where the first segment after the base checkpoint begins, or 0 if there is no base.
func (l *Log) Boundary() int64 { return l.layout.Load().boundary }

// Cut makes checkpoint, which is the state before the segment at boundary, the log's base. It then deletes
// the segments before that one, except those from position keep on. Any one goroutine may call it.
func (l *Log) Cut(boundary, keep int64, checkpoint []byte) error {
	header := baseHeader{Version: FormatVersion, Boundary: boundary, Start: l.segmentAt(min(boundary, keep)).Base}
	data := codec.AppendChecksum(append(encodeBlock(header), checkpoint...), baseHeaderBytes, 0)
	if err := vfs.WriteFile(l.disk, l.basePath(), data); err != nil {
		return err
	}
	var dropped []Segment
	l.rearrange(func(next *layout) {
		kept := slices.IndexFunc(next.segments, func(s Segment) bool { return s.Base == header.Start })
		dropped, next.segments, next.boundary = next.segments[:kept], next.segments[kept:], boundary
	})
	var failures error
	for _, segment := range dropped { // What a crash leaves of these, Open removes.
		failures = errors.Join(failures, l.disk.Remove(segment.path))
		l.readers.Forget(segment.path)
	}
	return failures
}

// ReadBase returns the checkpoint that was last given to Cut.
func (l *Log) ReadBase() ([]byte, error) {
	data, err := vfs.ReadFile(l.disk, l.basePath())
	if err != nil {
		return nil, err
	}
	checkpoint, ok := codec.CutChecksum(data[min(baseHeaderBytes, len(data)):], 0)
	if !ok {
		return nil, &CorruptionError{File: l.basePath(), Offset: baseHeaderBytes, Position: l.Boundary(), Reason: "its checksum does not match"}
	}
	return checkpoint, nil
}

// readBaseHeader returns the zero header for a log that has never been cut.
func readBaseHeader(disk vfs.FS, dir string) (header baseHeader, err error) {
	path := filepath.Join(dir, baseName)
	block, err := readPart(disk, path, Extent{Size: baseHeaderBytes})
	if errors.Is(err, fs.ErrNotExist) {
		return header, nil
	}
	if !decodeBlock(block, &header) {
		return header, errors.Join(&CorruptionError{File: path, Reason: "its header is damaged"}, err)
	}
	return header, checkVersion(path, header.Version)
}
