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

// The limits of ToZlib. Producers compress no more than they could have sent as it is.
const (
	maxPlainBytes = 64 << 20
	maxZlibBytes  = 12<<20 + 64<<10 // the longest body, if it does not compress
)

var errTooLong = errors.New("it expands too far")

// transcoder is kept for reuse, since each part takes far longer to set up than to run on a small body.
type transcoder struct {
	lz4  *lz4.Reader
	zstd *zstd.Decoder
	zlib *zlib.Writer
}

var transcoders = sync.Pool{New: func() any {
	// The options are valid, so there are no errors.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2*maxPlainBytes))
	writer, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return &transcoder{lz4: lz4.NewReader(nil), zstd: decoder, zlib: writer}
}}

func (t *transcoder) open(codec SysFlag, compressed io.Reader) (io.Reader, error) {
	if codec == Zstd {
		return t.zstd, t.zstd.Reset(compressed)
	}
	t.lz4.Reset(compressed)
	return t.lz4, nil
}

// ToZlib replaces an LZ4 or zstd body with the same in zlib. After an error, m is as it was.
func (m *Message) ToZlib() error {
	codec := m.SysFlag & CodecMask
	if m.SysFlag&Compressed == 0 || codec != LZ4 && codec != Zstd {
		return nil
	}
	t := transcoders.Get().(*transcoder)
	defer transcoders.Put(t)
	plain, err := t.open(codec, bytes.NewReader(m.Body))
	if err != nil {
		return err
	}

	var body bytes.Buffer
	t.zlib.Reset(&body)
	length, err := io.Copy(t.zlib, io.LimitReader(plain, maxPlainBytes+1))
	if err = errors.Join(err, t.zlib.Close()); err != nil {
		return err
	}
	if length > maxPlainBytes || body.Len() > maxZlibBytes {
		return errTooLong
	}
	m.Body, m.BodyCRC, m.SysFlag = body.Bytes(), BodyCRC(body.Bytes()), m.SysFlag&^CodecMask
	return nil
}
