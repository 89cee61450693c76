package message

import (
	"errors"
	"maps"
	"net/netip"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

var hosts = []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:10911"), netip.MustParseAddrPort("[::1]:40000")}

func TestMessagesRoundTripAndCutOnesAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Message{
			Topic: rapid.StringMatching(`[a-z%]{1,127}`).Draw(t, "topic"), QueueID: rapid.Int32().Draw(t, "queue"),
			Flag: rapid.Int32().Draw(t, "flag"), SysFlag: Compressed | Committed, BornAt: 1, StoredAt: 2, Reconsumes: 3,
			Properties: Properties(rapid.String().Draw(t, "properties")), Body: rapid.SliceOfN(rapid.Byte(), 1, 99).Draw(t, "body"),
			BornHost: rapid.SampledFrom(hosts).Draw(t, "born"), StoreHost: rapid.SampledFrom(hosts).Draw(t, "store"),
			BodyCRC: 4, QueueOffset: 5, Position: rapid.Int64().Draw(t, "position"), HalfPosition: 6,
		}
		data := want.Append(nil)
		var got Message
		if rest, err := got.Decode(append(data, 9)); err != nil || len(rest) != 1 || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
		if _, err := got.Decode(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); !errors.Is(err, ErrMalformed) {
			t.Fatalf("a cut message gave %v", err)
		}
	})
}

func TestBatchesRoundTripAndCutOnesAreRefused(t *testing.T) {
	want := []BatchEntry{{Flag: 1, Body: []byte("one"), Properties: "a\x01b"}, {Body: []byte{}}}
	data := want[1].Append(want[0].Append(nil))
	if got, err := DecodeBatch(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := DecodeBatch(data[:len(data)-1]); !errors.Is(err, ErrMalformed) {
		t.Errorf("a cut batch gave %v", err)
	}
}

func TestPropertiesBehaveAsAMap(t *testing.T) {
	names := rapid.SampledFrom([]string{"A", "AB", "B", "KEYS"})
	rapid.Check(t, func(t *rapid.T) {
		p, model := Properties("junk\x02\x01nameless\x02Z\x01A"), map[string]string{"Z": "A"}
		t.Repeat(map[string]func(*rapid.T){
			"with": func(t *rapid.T) {
				name, value := names.Draw(t, "name"), names.Draw(t, "value")
				p, model[name] = p.With(name, value), value
			},
			"without": func(t *rapid.T) {
				name := names.Draw(t, "name")
				p = p.Without(name)
				delete(model, name)
			},
			"": func(t *rapid.T) {
				if name := names.Draw(t, "name"); !maps.Equal(maps.Collect(p.All()), model) || p.Get(name) != model[name] {
					t.Fatalf("%q is not %v", p, model)
				}
			},
		})
	})
}

func TestOffsetID(t *testing.T) {
	id := OffsetID(hosts[0], 0xABCDEF)
	host, position, err := ParseOffsetID(id)
	if id != "7F00000100002A9F0000000000ABCDEF" || host != hosts[0] || position != 0xABCDEF || err != nil {
		t.Errorf("%s gave %v, %d, %v", id, host, position, err)
	}
	if _, _, err := ParseOffsetID(id[1:]); err == nil {
		t.Error("a short id was taken")
	}
}
