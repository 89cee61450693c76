package message

import (
	"bytes"
	"io"
	"testing"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

func compressed(t testing.TB, codec SysFlag, plain []byte) *Message {
	t.Helper()
	var body bytes.Buffer
	var w io.WriteCloser = lz4.NewWriter(&body)
	if codec == Zstd {
		w, _ = zstd.NewWriter(&body)
	}
	if _, err := w.Write(plain); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return &Message{SysFlag: Compressed | MultiTag | codec, Body: body.Bytes()}
}

func TestToZlib(t *testing.T) {
	plain := bytes.Repeat([]byte("订单 42, "), 50_000)
	for _, codec := range []SysFlag{LZ4, Zstd} {
		cut, bomb := compressed(t, codec, plain), compressed(t, codec, make([]byte, MaxPlainBytes+1))
		cut.Body = cut.Body[:len(cut.Body)/2]
		for _, bad := range []*Message{cut, bomb} {
			if length := len(bad.Body); bad.ToZlib() == nil || len(bad.Body) != length || bad.SysFlag&CodecMask != codec {
				t.Errorf("codec %#x: a bad body of %d bytes was not left as it was", codec, length)
			}
		}

		m := compressed(t, codec, plain)
		if err := m.ToZlib(); err != nil || m.SysFlag != Compressed|MultiTag || m.BodyCRC != BodyCRC(m.Body) {
			t.Fatalf("codec %#x: got the flags %#x, %v", codec, m.SysFlag, err)
		}
		r, _ := zlib.NewReader(bytes.NewReader(m.Body))
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("codec %#x: got %d bytes, %v", codec, len(got), err)
		}
	}
}
