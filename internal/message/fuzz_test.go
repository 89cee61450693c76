package message

import (
	"bytes"
	"maps"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/fuzzing"
)

func FuzzMessages(f *testing.F) {
	m := Message{
		Topic: "orders", Properties: "TAGS\x01paid\x02KEYS\x01a b\x02UNIQ_KEY\x01c", Body: []byte("an order, an order, an order"),
		BornHost: netip.MustParseAddrPort("[::1]:1"), StoreHost: netip.MustParseAddrPort("127.0.0.1:10911"), Position: 1 << 40,
	}
	entry := BatchEntry{Flag: 1, Body: m.Body, Properties: m.Properties}
	fuzzing.Parsers(f,
		fuzzing.Parser{Check: checkWireForm, Seeds: [][]byte{m.Append(m.Append(nil))}},
		fuzzing.Parser{Check: checkBatch, Seeds: [][]byte{entry.Append(entry.Append(nil))}},
		fuzzing.Parser{Check: checkProperties, Seeds: [][]byte{[]byte(m.Properties)}},
		fuzzing.Parser{Check: checkOffsetID, Seeds: [][]byte{[]byte(OffsetID(m.StoreHost, m.Position))}},
		fuzzing.Parser{Check: checkCompressed(0), Seeds: [][]byte{Zlib(m.Body)}},
		fuzzing.Parser{Check: checkCompressed(LZ4), Seeds: [][]byte{compressed(f, LZ4, m.Body).Body}},
		fuzzing.Parser{Check: checkCompressed(Zstd), Seeds: [][]byte{compressed(f, Zstd, m.Body).Body}},
	)
}

func checkWireForm(t *testing.T, data []byte) {
	var (
		m, again Message
		rest     []byte
		err      error
	)
	fuzzing.InProportion(t, len(data), func() { rest, err = m.Decode(data) })
	if count := Count(data); count > len(data)/4 || err == nil && count != 1+Count(rest) {
		t.Fatalf("it counts %d messages", count)
	}
	if err != nil {
		return
	}
	encoded := m.Append(nil)
	if _, err := again.Decode(encoded); err != nil || !reflect.DeepEqual(again, m) || len(encoded) != len(data)-len(rest) {
		t.Fatalf("%+v comes back as %+v, %v", m, again, err)
	}
}

func checkBatch(t *testing.T, data []byte) {
	var (
		entries []BatchEntry
		encoded []byte
		err     error
	)
	if fuzzing.InProportion(t, len(data), func() { entries, err = DecodeBatch(data) }); err != nil {
		return
	}
	for _, e := range entries {
		encoded = e.Append(encoded)
	}
	if again, err := DecodeBatch(encoded); err != nil || !reflect.DeepEqual(again, entries) || len(encoded) != len(data) {
		t.Fatalf("%+v comes back as %+v, %v", entries, again, err)
	}
}

func checkProperties(t *testing.T, data []byte) {
	m := Message{Properties: Properties(data)}
	want := m.Properties.Map()
	delete(want, PropertyTag)
	if got := m.Properties.Without(PropertyTag).Map(); !maps.Equal(got, want) {
		t.Fatalf("without a tag they are %q, want %q", got, want)
	}
	want[PropertyTag] = "new"
	if with := m.Properties.With(PropertyTag, "new"); !maps.Equal(with.Map(), want) || with.Get(PropertyTag) != "new" {
		t.Fatalf("with a tag they are %q, want %q", with, want)
	}
	if alone, ok := AppendProperty(nil, "a", string(data)); ok && !maps.Equal(Properties(alone).Map(), map[string]string{"a": string(data)}) {
		t.Fatalf("one property becomes %q", Properties(alone).Map())
	}
	for key := range m.Keys() {
		if key.Text == "" || !bytes.Contains(data, []byte(key.Text)) {
			t.Fatalf("it has the key %+v", key)
		}
	}
}

func checkOffsetID(t *testing.T, data []byte) {
	host, position, err := ParseOffsetID(string(data))
	if err != nil {
		return
	}
	const unusedFrom, unusedTo = 8, 12 // a port takes only half of its field
	id := OffsetID(host, position)
	if want := strings.ToUpper(string(data[:unusedFrom]) + "0000" + string(data[unusedTo:])); id != want {
		t.Fatalf("it comes back as %s, want %s", id, want)
	}
}

// A body may expand out of all proportion, so what bounds it is MaxPlainBytes.
func checkCompressed(codec SysFlag) func(*testing.T, []byte) {
	return func(t *testing.T, data []byte) {
		var (
			m     = Message{SysFlag: Compressed | codec, Body: data}
			plain []byte
			err   error
		)
		fuzzing.Within(t, 6*MaxPlainBytes, func() { plain, err = m.PlainBody() })
		if len(plain) > MaxPlainBytes {
			t.Fatalf("it expands to %d bytes", len(plain))
		}
		if err != nil || m.ToZlib() != nil {
			return
		}
		if again, err := m.PlainBody(); err != nil || !bytes.Equal(again, plain) {
			t.Fatalf("in zlib it is %q, %v; want %q", again, err, plain)
		}
	}
}
