package commitlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

const (
	segmentSuffix      = ".log"
	segmentHeaderBytes = 56
)

var segmentMagic = [8]byte{'E', 'S', 'C', 'R', 'O', 'W', 'M', 'Q'}

// Segment describes one file of the log.
type Segment struct {
	Base int64 // the position of its first frame
	End  int64 // once sealed, the position after its last frame
	// Stamp identifies a sealed segment's contents, so that a file derived from
	// some other log is not mistaken for this one's.
	Stamp uint64

	path string
	// salt seeds its frames' checksums, so that no message body can pass for a frame.
	salt   uint32
	before mark // the end of the segment before
}

// Seed returns what the checksums of a file that is derived from s are seeded with, so that
// one of another format or another log reads as damaged.
func (s *Segment) Seed() uint32 { return FormatVersion ^ uint32(s.Stamp) ^ uint32(s.Stamp>>32) }

// FileName returns the name of a file that belongs to the segment that begins at base.
func FileName(base int64, suffix string) string { return fmt.Sprintf("%020d%s", base, suffix) }

// ParseFileName is the reverse of FileName.
func ParseFileName(name, suffix string) (base int64, ok bool) {
	base, err := strconv.ParseInt(strings.TrimSuffix(name, suffix), 10, 64)
	return base, err == nil && name == FileName(base, suffix)
}

// segmentHeader opens a segment's file, little-endian and followed by its checksum.
type segmentHeader struct {
	Magic          [8]byte
	Version        uint32
	Salt           uint32
	Base           int64
	BeforePosition int64
	BeforeIndex    uint64
	BeforeTerm     uint64
	BeforeChecksum uint32
}

func (h segmentHeader) segment(path string) Segment {
	return Segment{
		Base: h.Base, path: path, salt: h.Salt,
		before: mark{position: h.BeforePosition, index: h.BeforeIndex, term: h.BeforeTerm, checksum: h.BeforeChecksum},
	}
}

func createSegment(disk vfs.FS, dir string, before mark, gap int64) (Segment, error) {
	header := segmentHeader{
		Magic: segmentMagic, Version: FormatVersion, Salt: rand.Uint32(), Base: before.position + gap,
		BeforePosition: before.position, BeforeIndex: before.index, BeforeTerm: before.term,
		BeforeChecksum: before.checksum,
	}
	segment := header.segment(filepath.Join(dir, FileName(header.Base, segmentSuffix)))
	return segment, vfs.WriteFile(disk, segment.path, encodeBlock(header))
}

// loadSegment reads a segment's header, and returns the size of its file too.
func loadSegment(disk vfs.FS, dir string, base int64) (Segment, int64, error) {
	path := filepath.Join(dir, FileName(base, segmentSuffix))
	file, err := disk.Open(path)
	if err != nil {
		return Segment{}, 0, err
	}
	defer file.Close()

	block := make([]byte, segmentHeaderBytes)
	if _, err := file.ReadAt(block, 0); err != nil && !errors.Is(err, io.EOF) {
		return Segment{}, 0, err
	}
	var header segmentHeader
	if !decodeBlock(block, &header) || header.Magic != segmentMagic || header.Base != base {
		return Segment{}, 0, &CorruptionError{File: path, Position: base, Reason: "the segment's header is damaged"}
	}
	if err := checkVersion(path, header.Version); err != nil {
		return Segment{}, 0, err
	}
	size, err := file.Size()
	return header.segment(path), size, err
}

// start returns the mark before the segment's first frame.
func (s *Segment) start() mark {
	start := s.before
	start.position = s.Base
	return start
}

func (s *Segment) seal(next Segment) {
	s.End = next.before.position
	s.Stamp = uint64(s.salt)<<32 | uint64(next.before.checksum)
}

func (s *Segment) has(position int64) bool {
	return position >= s.Base && (position < s.End || s.End == 0)
}

// offsetOf returns where in the segment's file a position lies.
func (s *Segment) offsetOf(position int64) int64 { return segmentHeaderBytes + position - s.Base }

func (s *Segment) damaged(position int64, reason string) *CorruptionError {
	return &CorruptionError{File: s.path, Offset: s.offsetOf(position), Position: position, Reason: reason}
}

// encodeBlock returns a struct of fixed size, followed by its checksum.
func encodeBlock(block any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, block)
	if err != nil {
		panic(err) // The struct is not of fixed size: a mistake in the program.
	}
	return codec.AppendChecksum(data, 0, 0)
}

func decodeBlock(data []byte, block any) bool {
	data, ok := codec.CutChecksum(data, 0)
	_, err := binary.Decode(data, binary.LittleEndian, block)
	return ok && err == nil
}
