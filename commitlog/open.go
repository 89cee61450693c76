package commitlog

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Open opens the log in dir, or creates one. It reads the open segment whole, and of the
// others only the headers.
//
// A power cut can leave the last frames torn, even with whole ones behind them. Those were
// never synced, and are cut off. But where a later frame or the hard state says that the
// log had been synced past the damage, Open changes nothing and returns a *CorruptionError.
func Open(disk vfs.FS, dir string, log *slog.Logger) (*Log, error) {
	bases, err := prepareFolder(disk, dir)
	if err != nil {
		return nil, err
	}
	hard, err := openHardState(disk, dir)
	if err != nil {
		return nil, err
	}
	l := &Log{disk: disk, dir: dir, readers: vfs.NewReaders(disk), hard: hard}
	if err = l.loadSegments(bases); err == nil {
		l.file, err = disk.Open(l.open().path)
	}
	if err == nil {
		err = l.recover(log)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.cache.dropped = max(0, l.head.position-leastCachedBytes)
	return l, nil
}

// prepareFolder makes dir a log's folder if it is not one, and returns its segments' bases.
func prepareFolder(disk vfs.FS, dir string) ([]int64, error) {
	if err := disk.MakeDir(dir); err != nil {
		return nil, err
	}
	names, err := disk.List(dir)
	if err != nil {
		return nil, err
	}
	var bases []int64
	for _, name := range names {
		if base, ok := ParseFileName(name, segmentSuffix); ok {
			bases = append(bases, base)
		} else if strings.HasSuffix(name, vfs.TempSuffix) {
			if err := disk.Remove(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	if len(bases) == 0 && !slices.Contains(names, hardStateName) {
		return nil, createHardState(disk, dir)
	}
	// A process that was killed may have left names that a power cut would still take.
	return bases, disk.SyncDir(dir)
}

func (l *Log) loadSegments(bases []int64) error {
	base, err := readBaseHeader(l.disk, l.dir)
	if err != nil {
		return err
	}
	a := &layout{boundary: base.Boundary}
	l.layout.Store(a)
	if len(bases) == 0 && l.hard.block.Synced == 0 && base.Boundary == 0 {
		first, err := createSegment(l.disk, l.dir, mark{}, 0)
		a.add(first)
		return err
	}
	if !slices.Contains(bases, base.Start) || !slices.Contains(bases, base.Boundary) || base.Boundary < base.Start {
		return &CorruptionError{File: l.dir, Position: base.Start, Reason: "its first segments, or its base, are missing"}
	}

	for ; bases[0] < base.Start; bases = bases[1:] {
		if err := l.disk.Remove(filepath.Join(l.dir, FileName(bases[0], segmentSuffix))); err != nil {
			return err
		}
	}
	var previousEnd int64
	for i, position := range bases {
		segment, fileBytes, err := loadSegment(l.disk, l.dir, position)
		if err != nil {
			return err
		}
		if i > 0 && segment.before.position != previousEnd {
			return segment.damaged(position, fmt.Sprintf(
				"the log before this segment should end at position %d but ends at %d: a file is missing or cut short",
				segment.before.position, previousEnd))
		}
		a.add(segment)
		previousEnd = position + fileBytes - segmentHeaderBytes
	}
	return nil
}

// recover finds the head of the log, and makes everything up to it durable.
func (l *Log) recover(log *slog.Logger) (err error) {
	segment := l.open()
	s := newScanner(l.file, segment, segment.start())
	for e := (Entry{}); err == nil; {
		if e, err = s.next(e.Data); err == nil {
			l.noteWaypoint(e, s.at)
		}
	}
	if !errors.Is(err, errNoFrame) {
		return err
	}
	l.head = s.at

	rest, err := io.ReadAll(newScanner(l.file, segment, l.head).source)
	if err != nil {
		return err
	}
	if max(l.hard.block.Synced, syncedAccordingTo(rest, l.head.position, segment.salt)) > l.head.position {
		return segment.damaged(l.head.position, errNoFrame.Error()+", though the log had been synced further")
	}
	if !isPadding(rest) {
		log.Warn("cutting off a write that was never synced", "file", segment.path, "position", l.head.position)
	}
	if l.head.position == segment.Base && segment.Base > l.Boundary() {
		return l.undoRoll(log)
	}
	if err := l.rewrite(max(segment.Base, l.hard.block.Synced, s.synced)); err != nil {
		return err
	}
	return l.trim()
}

// rewrite writes the open segment again from a position on. If the last run ended with a failed
// sync, those frames may be in the page cache alone, marked clean, where no sync would find them.
func (l *Log) rewrite(from int64) error {
	frames, offset := make([]byte, max(0, l.head.position-from)), l.open().offsetOf(from)
	_, err := l.file.ReadAt(frames, offset)
	if err == nil {
		_, err = l.file.WriteAt(frames, offset)
	}
	return err
}

// syncedAccordingTo returns the furthest that any frame header in rest says the log was synced.
func syncedAccordingTo(rest []byte, position int64, salt uint32) (synced int64) {
	for header := range headersIn(rest, position, salt) {
		synced = max(synced, header.synced)
	}
	return synced
}

func isPadding(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}

// undoRoll removes an empty last segment. The entry that asked for it is gone, and
// segments must begin where the entries say, as they do on every other replica.
func (l *Log) undoRoll(log *slog.Logger) error {
	l.hard.block.Synced = l.open().before.position // A segment is synced whole before the next is made.
	if err := l.removeOpenSegment(); err != nil {
		return err
	}
	return l.recover(log)
}
