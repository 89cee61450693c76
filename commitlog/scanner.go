package commitlog

import (
	"bufio"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/escrowmq/escrowmq/internal/codec"
)

const scanBufferBytes = 64 << 10

// errNoFrame means that the bytes at a scanner's mark are not the frame that belongs there.
var errNoFrame = errors.New("no whole frame with a matching checksum begins here")

// scanner reads a segment's frames in order, checking each.
type scanner struct {
	file   *io.SectionReader // from where it began
	source *bufio.Reader     // of file
	salt   uint32
	start  int64 // the position where it began
	at     mark  // before the next frame
	synced int64 // as the last frame read has it
}

func newScanner(file io.ReaderAt, segment *Segment, from mark) *scanner {
	rest := io.NewSectionReader(file, segment.offsetOf(from.position), math.MaxInt64)
	return &scanner{file: rest, source: bufio.NewReaderSize(rest, scanBufferBytes), salt: segment.salt, start: from.position, at: from}
}

// next returns the next entry, with its data in buffer if that has room.
func (s *scanner) next(buffer []byte) (Entry, error) {
	raw, err := s.source.Peek(FrameHeaderBytes)
	if err != nil {
		return Entry{}, endIsNoFrame(err)
	}
	header, ok := parseFrameHeader(raw, s.at.position, s.salt)
	if !ok || header.previous != s.at.checksum || header.index != s.at.index+1 {
		return Entry{}, errNoFrame
	}
	if header.dataBytes > scanBufferBytes { // It gets the memory only if the file has that much.
		if _, err := s.file.ReadAt(make([]byte, 1), header.end().position-1-s.start); err != nil {
			return Entry{}, endIsNoFrame(err)
		}
	}
	_, _ = s.source.Discard(FrameHeaderBytes) // These bytes are buffered.

	data := slices.Grow(buffer[:0], int(header.dataBytes))[:header.dataBytes]
	if _, err := io.ReadFull(s.source, data); err != nil {
		return Entry{}, endIsNoFrame(err)
	}
	if codec.Checksum(0, data) != header.dataChecksum {
		return Entry{}, errNoFrame
	}
	s.at, s.synced = header.end(), header.synced
	return Entry{Term: header.term, Index: header.index, Kind: header.kind, Data: data}, nil
}

func endIsNoFrame(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errNoFrame
	}
	return err
}
