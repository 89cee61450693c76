package message

import (
	"bytes"
	"errors"
	"io"
	"math"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The values of CodecMask that not every client reads. Any other means zlib.
const (
	LZ4  SysFlag = 0x100
	Zstd SysFlag = 0x200
)

const (
	// MaxPlainBytes is the most that a body may expand to. Stock producers compress no more than they could have sent as it is.
	MaxPlainBytes = 64 << 20
	maxZlibBytes  = 12<<20 + 64<<10 // the longest body, if it does not compress
	// usualWindow is what zstd needs up to level 19. Above that, a few bytes can ask for 128 MiB.
	usualWindow = 8 << 20
)

var errTooLong = errors.New("it expands too far")

// These are kept for reuse, since each takes far longer to set up than to run on a small body.
// Their options are valid, so making them cannot fail.
var (
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	zstdReaders = sync.Pool{New: func() any {
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(usualWindow))
		return reader
	}}
	zlibWriters = sync.Pool{New: func() any {
		writer, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
		return writer
	}}
)

// These bound the memory that inflating takes, however many want to.
var (
	inflating  = make(chan struct{}, runtime.GOMAXPROCS(0))
	wideWindow sync.Mutex
)

// PlainBody returns the body as its sender's application gave it.
func (m *Message) PlainBody() ([]byte, error) {
	if m.SysFlag&Compressed == 0 {
		return m.Body, nil
	}
	var plain bytes.Buffer
	_, err := m.WritePlainBody(&plain)
	return plain.Bytes(), err
}

// WritePlainBody is PlainBody for those who need not have all of it at once.
func (m *Message) WritePlainBody(to io.Writer) (length int64, err error) {
	stored := bytes.NewReader(m.Body)
	if m.SysFlag&Compressed == 0 {
		return stored.WriteTo(to)
	}
	inflating <- struct{}{}
	defer func() { <-inflating }()
	var plain io.Reader
	switch codec, frame := m.SysFlag&CodecMask, new(zstd.Header); {
	case codec == LZ4:
		reader := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(reader)
		reader.Reset(stored)
		plain = reader
	case codec == Zstd && frame.Decode(m.Body) == nil && max(frame.WindowSize, frame.FrameContentSize) > usualWindow:
		wideWindow.Lock()
		defer wideWindow.Unlock()
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*MaxPlainBytes))
		defer reader.Close()
		plain, err = reader, reader.Reset(stored)
	case codec == Zstd:
		reader := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(reader)
		plain, err = reader, reader.Reset(stored)
	default:
		plain, err = zlib.NewReader(stored)
	}
	if err != nil {
		return 0, err
	}
	if length, err = io.Copy(to, io.LimitReader(plain, MaxPlainBytes+1)); length > MaxPlainBytes {
		return length, errTooLong
	}
	return length, err
}

// Zlib returns a body in the one codec that every client reads.
func Zlib(plain []byte) []byte {
	body, _ := (&Message{Body: plain}).inZlib(math.MaxInt) // Only inflating and the limit can fail.
	return body
}

// ToZlib replaces an LZ4 or zstd body with the same in zlib. After an error, m is as it was.
func (m *Message) ToZlib() error {
	if codec := m.SysFlag & CodecMask; m.SysFlag&Compressed == 0 || codec != LZ4 && codec != Zstd {
		return nil
	}
	body, err := m.inZlib(maxZlibBytes)
	if err == nil {
		m.Body, m.BodyCRC, m.SysFlag = body, BodyCRC(body), m.SysFlag&^CodecMask
	}
	return err
}

func (m *Message) inZlib(limit int) ([]byte, error) {
	body, writer := &Prefix{Limit: limit}, zlibWriters.Get().(*zlib.Writer)
	defer zlibWriters.Put(writer)
	defer writer.Reset(nil)
	writer.Reset(body)
	_, err := m.WritePlainBody(writer)
	if err = errors.Join(err, writer.Close()); err == nil && len(body.Bytes) == limit {
		err = errTooLong
	}
	return body.Bytes, err
}

// Prefix is a writer that keeps what it is given up to a limit, and drops the rest.
type Prefix struct {
	Limit int
	Bytes []byte
}

func (p *Prefix) Write(data []byte) (int, error) {
	p.Bytes = append(p.Bytes, data[:min(len(data), p.Limit-len(p.Bytes))]...)
	return len(data), nil
}
