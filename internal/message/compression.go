package message

import (
	"bytes"
	"errors"
	"io"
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
)

var errTooLong = errors.New("it expands too far")

// These are kept for reuse, since each takes far longer to set up than to run on a small body.
// Their options are valid, so making them cannot fail.
var (
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	zstdReaders = sync.Pool{New: func() any {
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*MaxPlainBytes))
		return reader
	}}
	zlibWriters = sync.Pool{New: func() any {
		writer, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
		return writer
	}}
)

// PlainBody returns the body as its sender's application gave it.
func (m *Message) PlainBody() (_ []byte, err error) {
	if m.SysFlag&Compressed == 0 {
		return m.Body, nil
	}
	var plain io.Reader
	switch compressed := bytes.NewReader(m.Body); m.SysFlag & CodecMask {
	case LZ4:
		reader := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(reader)
		reader.Reset(compressed)
		plain = reader
	case Zstd:
		reader := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(reader)
		plain, err = reader, reader.Reset(compressed)
	default:
		plain, err = zlib.NewReader(compressed)
	}
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(plain, MaxPlainBytes+1))
	if len(body) > MaxPlainBytes {
		return nil, errTooLong
	}
	return body, err
}

// Zlib returns a body in the one codec that every client reads.
func Zlib(plain []byte) []byte {
	var body bytes.Buffer
	writer := zlibWriters.Get().(*zlib.Writer)
	defer zlibWriters.Put(writer)
	writer.Reset(&body)
	_, _ = writer.Write(plain) // A Buffer never fails.
	_ = writer.Close()
	return body.Bytes()
}

// ToZlib replaces an LZ4 or zstd body with the same in zlib. After an error, m is as it was.
func (m *Message) ToZlib() error {
	if codec := m.SysFlag & CodecMask; m.SysFlag&Compressed == 0 || codec != LZ4 && codec != Zstd {
		return nil
	}
	plain, err := m.PlainBody()
	if err != nil {
		return err
	}
	body := Zlib(plain)
	if len(body) > maxZlibBytes {
		return errTooLong
	}
	m.Body, m.BodyCRC, m.SysFlag = body, BodyCRC(body), m.SysFlag&^CodecMask
	return nil
}
