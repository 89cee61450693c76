package commitlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Folder is a log that is not open, and may be damaged. Reading it changes nothing.
type Folder struct {
	Hard     HardState // zero if it is damaged
	Boundary int64     // as Log.Boundary has it
	Bytes    int64     // the size of its segments

	disk     vfs.FS
	dir      string
	start    int64 // where the first segment should begin
	synced   int64
	segments []segmentFile
	hardErr  *CorruptionError
}

type segmentFile struct {
	Segment
	bytes     int64
	headerErr *CorruptionError // if it is set, only the Segment's place and perhaps its salt are known
}

// Inspect reads the headers of the files in a log's folder.
func Inspect(disk vfs.FS, dir string) (*Folder, error) {
	names, err := disk.List(dir)
	if err != nil {
		return nil, err
	}
	base, err := readBaseHeader(disk, dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{Boundary: base.Boundary, disk: disk, dir: dir, start: base.Start}
	if hard, err := openHardState(disk, dir); err == nil {
		f.Hard, f.synced = hard.block.State, hard.block.Synced
		defer func() { _ = hard.file.Close() }() // It was only read.
	} else if !errors.As(err, &f.hardErr) {
		return nil, err
	}
	for _, name := range names {
		if position, ok := ParseFileName(name, segmentSuffix); ok && position >= base.Start {
			file, err := f.inspectSegment(position)
			if err != nil {
				return nil, err
			}
			f.segments, f.Bytes = append(f.segments, file), f.Bytes+file.bytes
		}
	}
	return f, nil
}

func (f *Folder) inspectSegment(base int64) (file segmentFile, err error) {
	if file.Segment, file.bytes, err = loadSegment(f.disk, f.dir, base); !errors.As(err, &file.headerErr) {
		return file, err
	}
	file.Segment = Segment{Base: base, path: file.headerErr.File}
	if block, err := readPart(f.disk, file.path, Extent{Size: segmentHeaderBytes}); err == nil {
		var header segmentHeader
		_, _ = binary.Decode(block, binary.LittleEndian, &header) // The block is long enough.
		file.salt = header.Salt                                   // If that is what is wrong, no frame will match it.
	}
	file.bytes, err = fileSize(f.disk, file.path)
	return file, err
}

// CopyBase begins a log in an empty folder with what this one's entries cannot bring back:
// its base, the segments that are kept from before that, and the header of the next.
func (f *Folder) CopyBase(disk vfs.FS, dir string) error {
	var manifest Manifest
	if f.Boundary > 0 {
		size, err := fileSize(f.disk, filepath.Join(f.dir, baseName))
		if err != nil {
			return err
		}
		manifest.Files = []ManifestFile{{Position: BaseFile, Size: size}, {Position: f.Boundary, Size: segmentHeaderBytes}}
	}
	for _, file := range f.segments {
		if file.Base < f.Boundary {
			manifest.Files = append(manifest.Files, ManifestFile{Position: file.Base, Size: file.bytes})
		}
	}
	return Copy(disk, dir, manifest, HardState{}, func(name string, part Extent) ([]byte, error) {
		return readPart(f.disk, filepath.Join(f.dir, name), part)
	})
}

// Hole is damage, and the positions up to End that cannot be read because of it. There may be none.
type Hole struct {
	CorruptionError
	End int64
}

// Walker is told what a Folder holds, in order. An error ends the walk.
type Walker interface {
	// Entry is given a whole entry, and the position after it.
	Entry(e Entry, end int64) error
	Hole(Hole) error
}

// Walk checks every frame, and goes on after damage at the next whole one. It returns whether the log
// ends in a torn write, which is no damage: as Open judges it, it was never synced.
func (f *Folder) Walk(walker Walker) (torn bool, err error) {
	w := walk{Walker: walker, at: mark{position: f.start}, last: &Segment{Base: f.start, path: filepath.Join(f.dir, FileName(f.start, segmentSuffix))}}
	for i := range f.segments {
		file := &f.segments[i]
		switch {
		case i == 0 && file.Base != f.start || i > 0 && file.headerErr == nil && file.before.position != w.at.position:
			w.lose(fmt.Sprintf("the next segment that is there begins at position %d: a file is missing or cut short", file.Base))
		case file.headerErr != nil && w.hole == nil:
			w.hole = &Hole{CorruptionError: *file.headerErr}
			w.hole.Position = w.at.position
		case i > 0 && file.before != w.at:
			w.lose("the next segment is of another log")
		}
		if torn, err = w.segment(f, file, i == len(f.segments)-1); err != nil {
			return false, err
		}
	}
	if f.synced > w.at.position {
		w.lose(fmt.Sprintf("the log ends here, though it had been synced up to position %d", f.synced))
	}
	if err := w.endHole(max(f.synced, w.at.position)); err != nil || f.hardErr == nil {
		return torn, err
	}
	damage := *f.hardErr // Without it, nothing says that the log did not go on.
	damage.Position = w.at.position
	return torn, walker.Hole(Hole{CorruptionError: damage, End: w.at.position})
}

type walk struct {
	Walker
	last *Segment
	at   mark  // how far last has been read
	hole *Hole // if no whole frame has been found since it began
}

func (w *walk) lose(reason string) {
	if w.hole == nil {
		w.hole = &Hole{CorruptionError: *w.last.damaged(w.at.position, reason)}
	}
}

func (w *walk) endHole(end int64) error {
	hole := w.hole
	if hole == nil {
		return nil
	}
	hole.End, w.hole = end, nil
	return w.Hole(*hole)
}

func (w *walk) segment(f *Folder, segment *segmentFile, isOpen bool) (torn bool, err error) {
	file, err := f.disk.Open(segment.path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	w.last, w.at = &segment.Segment, segment.start()
	for {
		if err := w.frames(newScanner(file, w.last, w.at)); !errors.Is(err, errNoFrame) {
			return false, err
		}
		rest, err := io.ReadAll(newScanner(file, w.last, w.at).source)
		if err != nil || len(rest) == 0 || isOpen && isPadding(rest) {
			return false, err
		}
		if isOpen && w.hole == nil && f.hardErr == nil && max(f.synced, syncedAccordingTo(rest, w.at.position, segment.salt)) <= w.at.position {
			return true, nil
		}
		if w.lose(errNoFrame.Error()); !w.skipToHeader(rest) {
			w.at.position += int64(len(bytes.TrimRight(rest, "\x00")))
			return false, nil
		}
	}
}

func (w *walk) frames(s *scanner) error {
	for {
		e, err := s.next(nil)
		if err == nil {
			err = w.endHole(s.at.position - e.Size())
		}
		if err == nil {
			w.at = s.at
			err = w.Entry(e, s.at.position)
		}
		if err != nil {
			return err
		}
	}
}

// skipToHeader moves to the first frame in rest that has not been tried from its own start.
func (w *walk) skipToHeader(rest []byte) bool {
	for header := range headersIn(rest, w.at.position, w.last.salt) {
		if start := header.start(); start != w.at {
			w.at = start
			return true
		}
	}
	return false
}
