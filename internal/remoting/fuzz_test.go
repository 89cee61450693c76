package remoting

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/escrowmq/escrowmq/test/fuzzing"
)

func FuzzFrames(f *testing.F) {
	for _, data := range malformed {
		f.Add(data, false)
	}
	send := NewRequest(310, []byte("body"), Text("b", "orders"), Int("e", 3), Text("i", "TAGS\x01é\x02"))
	reply := &Command{Encoding: Binary, Opaque: 7, Flags: FlagReply, Remark: "no", Fields: Fields{{"a", "b"}}}
	f.Add(AppendFrame(AppendFrame(nil, send), reply), false)
	f.Add(AppendFrame(AppendFrame(nil, reply), send), false)
	f.Add(appendJSONHeader(nil, send), true)
	f.Add([]byte(`{"code":10,"language":1,"remark":null,"other":[{"a":1.5e3}],"extFields":{"n":-1,"b":true,"x":null}}`), true)
	f.Add([]byte(`{"other":`+strings.Repeat("[", 1000)), true)

	f.Fuzz(func(t *testing.T, stream []byte, isHeader bool) {
		if isHeader { // Few changes to a JSON header keep its length.
			n := len(stream)
			stream = append([]byte{0, byte((n + 4) >> 16), byte((n + 4) >> 8), byte(n + 4), 0, byte(n >> 16), byte(n >> 8), byte(n)}, stream...)
		}
		var whole []*Command
		fuzzing.InProportion(t, len(stream), func() { whole = readToFirstError(t, bytes.NewReader(stream)) })
		if trickled := readToFirstError(t, iotest.OneByteReader(bytes.NewReader(stream))); !reflect.DeepEqual(trickled, whole) {
			t.Fatalf("a byte at a time it is %+v, and at once %+v", trickled, whole)
		}
		for _, c := range whole {
			frame := AppendFrame(nil, c)
			again := readToFirstError(t, bytes.NewReader(frame))
			if c.Encoding == JSON && len(again) == 1 { // It writes a language by name, and not all have one.
				c.Language = languageNamed([]byte(c.Language.String()))
			}
			if len(frame) <= maxHeaderBytes && !reflect.DeepEqual(again, []*Command{c}) {
				t.Fatalf("%+v comes back as %+v", c, again)
			}
		}
	})
}

func readToFirstError(t *testing.T, source io.Reader) (read []*Command) {
	for reader := NewReader(source); ; {
		c, err := reader.Read()
		if errors.Is(err, ErrMalformed) || errors.Is(err, io.EOF) {
			return read
		}
		if err != nil || len(c.Fields) > maxFields {
			t.Fatalf("got %+v, %v", c, err)
		}
		read = append(read, c.Clone())
	}
}
