package codec

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestAStreamHasTheBytesOfAnEncodingAndItsChecksum(t *testing.T) {
	words := slices.Repeat([]string{"one", "three"}, streamBytes/3)
	layout := func(c *Codec) { Slice(c, &words, func(word *string, c *Codec) { c.String(word) }) }
	var got bytes.Buffer
	if err := Stream(&got, 7, layout); err != nil || !bytes.Equal(got.Bytes(), AppendChecksum(Encode(nil, layout), 0, 7)) {
		t.Fatalf("got %d other bytes, and %v", got.Len(), err)
	}
	_, closed := io.Pipe()
	if err := errors.Join(closed.Close(), Stream(closed, 7, layout)); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("a failed write gave %v", err)
	}
}
