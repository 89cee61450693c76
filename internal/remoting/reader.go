package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// ErrMalformed marks a frame that cannot be read. The stream is then out of step for good.
var ErrMalformed = errors.New("malformed frame")

const (
	firstBufferBytes = 4 << 10
	busyBufferBytes  = 256 << 10 // what the buffer grows to for a peer that keeps it full
	maxHeaderBytes   = 1 << 20   // room for the longest properties or filter, fully escaped
)

// Reader reads frames from a stream. Its buffer grows only as bytes really arrive,
// so a peer cannot claim memory by announcing a long frame.
type Reader struct {
	source     io.Reader
	buffer     []byte
	start, end int // the unread part of buffer
	decoder    headerDecoder
	command    Command
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, buffer: make([]byte, firstBufferBytes)}
}

// Read returns the next frame. The command, its slice of fields and its body are
// valid until the next call; the strings in it may be kept.
func (r *Reader) Read() (*Command, error) {
	if err := r.fill(4); err != nil {
		return nil, err
	}
	length := int64(binary.BigEndian.Uint32(r.buffer[r.start:]))
	if length < 4 || length > MaxFrameBytes {
		return nil, fmt.Errorf("%w: its length is %d, and the limit is %d", ErrMalformed, length, MaxFrameBytes)
	}
	if err := r.fill(prefixBytes); err != nil {
		return nil, err
	}
	word := binary.BigEndian.Uint32(r.buffer[r.start+4:])
	encoding, headerBytes := Encoding(word>>24), int(word&0xFFFFFF)
	if headerBytes > min(int(length)-4, maxHeaderBytes) {
		return nil, fmt.Errorf("%w: its header claims %d of %d bytes", ErrMalformed, headerBytes, length)
	}

	frameBytes := 4 + int(length)
	if err := r.fill(frameBytes); err != nil {
		return nil, err
	}
	frame := r.buffer[r.start+prefixBytes : r.start+frameBytes : r.start+frameBytes]
	r.start += frameBytes
	if err := r.decoder.decode(&r.command, encoding, frame[:headerBytes]); err != nil {
		return nil, fmt.Errorf("%w: bad header: %w", ErrMalformed, err)
	}
	r.command.Body = frame[headerBytes:]
	return &r.command, nil
}

// fill reads until n unread bytes are buffered.
func (r *Reader) fill(n int) error {
	for r.end-r.start < n {
		r.makeRoom(n)
		read, err := r.source.Read(r.buffer[r.end:])
		r.end += read
		if err != nil && read == 0 {
			return err
		}
	}
	return nil
}

// makeRoom moves the unread bytes to the front, into a larger buffer if the last read filled this one.
func (r *Reader) makeRoom(n int) {
	unread := r.buffer[r.start:r.end]
	if limit := max(n, busyBufferBytes); r.end == len(r.buffer) && len(r.buffer) < limit {
		r.buffer = make([]byte, min(2*len(r.buffer), limit))
	} else if r.start == 0 {
		return
	}
	r.start, r.end = 0, copy(r.buffer, unread)
}
