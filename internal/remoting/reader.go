package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// ErrMalformed marks a frame that cannot be read. The stream is then out of step for good.
var ErrMalformed = errors.New("malformed frame")

const (
	firstBufferBytes = 4 << 10
	busyBufferBytes  = 256 << 10 // what the buffer grows to for a peer that keeps it full
	maxHeaderBytes   = 1 << 20   // room for the longest properties or filter, fully escaped
	// ordinaryHeaderBytes is the longest header whose scratch space is kept for the next.
	ordinaryHeaderBytes = 8 << 10
)

// Reader reads frames from a stream. Its buffer grows only as bytes really arrive,
// so a peer cannot claim memory by announcing a long frame.
type Reader struct {
	source     io.Reader
	buffer     []byte
	start, end int // the unread part of buffer
	decoder    headerDecoder
	command    Command

	share    share       // for buffer, unless that is of the first size
	hopeless atomic.Bool // so that it need not wait for memory
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader {
	return &Reader{source: source, buffer: make([]byte, firstBufferBytes)}
}

// Read returns the next frame. The command, its slice of fields and its body are
// valid until the next call; the strings in it may be kept.
func (r *Reader) Read() (*Command, error) {
	r.share.advance() // The time that the last frame took to handle is not its peer's doing.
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
	if headerBytes > ordinaryHeaderBytes {
		r.decoder = headerDecoder{}
	}
	r.command.Body = frame[headerBytes:]
	r.share.advance()
	return &r.command, nil
}

// fill reads until n unread bytes are buffered.
func (r *Reader) fill(n int) error {
	for r.end-r.start < n {
		if !r.makeRoom(n) {
			return ErrClosed
		}
		read, err := r.source.Read(r.buffer[r.end:])
		if r.end += read; r.end/progressBytes != (r.end-read)/progressBytes {
			r.share.advance()
		}
		switch {
		case err == nil:
		case errors.Is(err, errInterrupted):
			if err := r.shrink(n); err != nil {
				return err
			}
		case read == 0:
			return err
		}
	}
	return nil
}

// makeRoom moves the unread bytes to the front, into a larger buffer if the last read filled this one.
// It waits for memory only if n bytes would not fit otherwise.
func (r *Reader) makeRoom(n int) bool {
	size, final := len(r.buffer), max(n, busyBufferBytes)
	if larger := min(2*size, final); r.end == size && size < n {
		if size = larger; !r.share.grow(larger, max(larger, n), &r.hopeless) {
			return false
		}
	} else if r.end == size && size < final && r.share.tryGrow(larger) {
		size = larger
	}
	r.moveInto(size)
	return true
}

func (r *Reader) moveInto(size int) {
	unread := r.buffer[r.start:r.end]
	if size != len(r.buffer) {
		r.buffer = make([]byte, size)
		r.command.Body = nil // These two would keep the old one alive.
		r.decoder.json.ResetBytes(nil)
	} else if r.start == 0 {
		return
	}
	r.start, r.end = 0, copy(r.buffer, unread)
}

// shrink gives back what the next n bytes do not need. It fails if their peer has kept others from that memory too long.
func (r *Reader) shrink(n int) error {
	switch {
	case n <= firstBufferBytes && r.end-r.start <= firstBufferBytes:
		r.moveInto(firstBufferBytes)
		r.share.resize(0)
	case len(r.buffer) > max(2*n, busyBufferBytes) && r.end-r.start <= n:
		r.moveInto(n)
		r.share.resize(n)
	case r.share.idleSweeps.Load() > patienceSweeps && r.share.isShort():
		return errNotSending
	}
	return nil
}

// discard gives back all of the memory. Nothing more can be read.
func (r *Reader) discard() {
	r.buffer, r.command, r.decoder = nil, Command{}, headerDecoder{}
	r.share.resize(0)
}
