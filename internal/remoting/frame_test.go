package remoting

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func commands(t *rapid.T) *Command {
	field := rapid.Custom(func(t *rapid.T) Field { return Text(rapid.String().Draw(t, "key"), rapid.String().Draw(t, "value")) })
	return (&Command{
		Code: rapid.Int32Range(0, 32767).Draw(t, "code"), Encoding: Encoding(rapid.IntRange(0, 1).Draw(t, "encoding")),
		Language: Language(rapid.IntRange(0, 12).Draw(t, "language")), Version: rapid.Int32Range(0, 600).Draw(t, "version"),
		Opaque: rapid.Int32().Draw(t, "opaque"), Flags: Flags(rapid.IntRange(0, 3).Draw(t, "flags")),
		Remark: rapid.String().Draw(t, "remark"), Fields: rapid.SliceOfN(field, 0, 20).Draw(t, "fields"),
		Body: bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "body"), rapid.IntRange(1, 2000).Draw(t, "repeats")),
	}).Clone()
}

func TestFramesSurviveAnyChunking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.SliceOfN(rapid.Custom(commands), 1, 10).Draw(t, "commands")
		var stream []byte
		for _, c := range sent {
			stream = AppendFrame(stream, c)
		}
		chunker := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader, iotest.OneByteReader})
		reader := NewReader(chunker.Draw(t, "chunker")(bytes.NewReader(stream)))
		for _, want := range sent {
			got, err := reader.Read()
			if err != nil || !reflect.DeepEqual(got.Clone(), want) {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
		}
		if _, err := reader.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last frame: %v", err)
		}
	})
}

func frame(encoding Encoding, header string) []byte {
	data := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)))
	return append(binary.BigEndian.AppendUint32(data, uint32(encoding)<<24|uint32(len(header))), header...)
}

func TestJSONHeadersAsClientsWriteThem(t *testing.T) {
	header := `{ "code":310, "extFields":{"i":"TAGS\u0001订单\u003e\u0002","e":3,"m":false,"gone":null}, "remark":null,
		"flag":2,"language":"CPP","opaque":-7,"serializeTypeCurrentRPC":"JSON","new":{"a":[1]},"version":63}`
	got, err := NewReader(bytes.NewReader(frame(JSON, header))).Read()
	want := &Command{
		Code: 310, Language: 1, Version: 63, Opaque: -7, Flags: FlagOneWay,
		Fields: Fields{{"i", "TAGS\x01订单>\x02"}, {"e", "3"}, {"m", "false"}},
	}
	if err != nil || !reflect.DeepEqual(got.Clone(), want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestCodeTooLargeForBinaryGoesAsJSON(t *testing.T) {
	got, err := NewReader(bytes.NewReader(AppendFrame(nil, &Command{Code: 200050, Encoding: Binary}))).Read()
	if err != nil || got.Code != 200050 {
		t.Fatalf("got %+v, %v", got, err)
	}
}

var malformed = map[string][]byte{
	"oversized":           {0x7F, 0, 0, 0},
	"undersized":          {0, 0, 0, 3},
	"an HTTP request":     []byte("GET / HTTP/1.1\r\n"),
	"header beyond frame": {0, 0, 0, 4, 0, 0, 0, 9},
	"unknown encoding":    frame(7, "{}"),
	"broken JSON":         frame(JSON, `{"code":`),
	"code as text":        frame(JSON, `{"code":"x"}`),
	"short binary":        frame(Binary, "abc"),
	"binary overrun":      frame(Binary, strings.Repeat("\xFF", 30)),
	"too many fields":     frame(JSON, `{"extFields":{`+strings.Repeat(`"a":"b",`, maxFields)+`"a":"b"}}`),
}

func TestMalformedFrames(t *testing.T) {
	for name, data := range malformed {
		if _, err := NewReader(bytes.NewReader(data)).Read(); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnnouncingALongFrameClaimsNoMemory(t *testing.T) {
	reader := NewReader(bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, MaxFrameBytes), make([]byte, 100)...)))
	if _, err := reader.Read(); !errors.Is(err, io.EOF) || len(reader.buffer) != firstBufferBytes {
		t.Fatalf("got %v with a buffer of %d bytes", err, len(reader.buffer))
	}
}
