package record

import (
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

var samples = []Record{
	&Message{TagHash: 7, Message: message.Message{
		Topic: "t", QueueID: 1, Flag: -2, SysFlag: 1, BornAt: 3, StoredAt: 4, Reconsumes: 5, BodyCRC: 6,
		BornHost: netip.MustParseAddrPort("127.0.0.1:65535"), Properties: "a\x01b", Body: []byte("body"),
	}},
	&Message{
		Message: message.Message{BornHost: netip.MustParseAddrPort("[::1]:1"), Body: []byte{}},
		Half:    Half{Group: "g", Identity: 1 << 63, Fingerprint: [2]uint64{2, 3}, CheckAt: 4, IsCancellation: true, Timers: []TimerRef{{5, 6}}, Reopens: 7},
	},
	&Decision{Half: 1 << 50, Identity: 2, Commit: true, GraceEnd: 3, Queue: 4, By: actor},
	&Message{
		Message: message.Message{Body: []byte{}}, Due: 1, ExpiresAt: 2, Dedup: Dedup{WindowMillis: 3, Key: [2]uint64{4, 5}},
		Redelivery: Redelivery{Group: "g", Attempts: []Attempt{{6, "c"}}, Shelf: Handoffs, Reason: "r", Optional: true, Replaces: 7},
	},
	&Park{Half: 1, At: 2},
	&Pop{PopRef: PopRef{"g", 1, 2}, Until: 3, InOrder: true, Starts: true, From: 40, Next: 50, Fresh: []int64{41}, Again: []int64{6, 7}, Done: []int64{8}},
	&Ack{PopRef: PopRef{"g", 1, 2}, Offsets: []int64{3}},
	&Hide{PopRef: PopRef{"g", 1, 2}, Offsets: []int64{3}, Until: 4, Excused: true, Final: true, Error: "e"},
	&Sequence{Stream: [2]uint64{1, 2}, Number: 3, Admitted: []bool{true, false}},
	&Lease{Group: "g", Topic: "t", QueueID: 1, Client: "c", Ends: true},
	&Reset{Offsets{Offsets: []Offset{{"g", 1, 2, false}}}},
	&ConsumeMode{Group: "g", Topic: "t", Pop: true},
	&DeleteGroup{Group: "g", KeepOffsets: true},
	&DeleteTopic{Name: "t"},
	&Drain{Draining: true},
	&Fire{TimerRef: TimerRef{Due: 1, ID: 2}, Queue: 3},
	&Cancel{TimerRef{Due: 1, ID: 2}, actor},
	&Unshelve{Group: "g", ID: 1, By: actor},
	&Carry{ID: 1, Message: Raw("raw")},
	&Trim{Base: 1, Oldest: []int64{2, 3}, Discarded: []Discarded{{"g", 4}}},
	&Release{Group: "g", Topic: "t"},
	&GroupSettings{protocol.GroupSettings{Group: "g", RetryDelays: []int64{1}, MaxRetries: new(int32(0)), Paused: true, InOrder: true}},
	&TopicExpiry{protocol.TopicExpiry{Topic: "t", Millis: 1}},
	&Topic{Topic: protocol.Topic{Name: "t", ReadQueues: 1, WriteQueues: 2, Perm: 6}, IfAbsent: true},
	&Offsets{Offsets: []Offset{{"g", 1, 2, true}, {"h", 3, 4, false}}},
	&Subscriptions{protocol.Consumer{
		Group: "g", Type: "a", Model: "b", From: "c", Subscriptions: []protocol.Subscription{{Topic: "t", Expression: "订单", Type: "TAG"}},
	}},
}

var actor = Actor{At: 1, Host: netip.MustParseAddrPort("10.0.0.1:2"), Operator: "o"}

func decode(data []byte) (Record, error) {
	raw, _, err := Cut(data)
	if err != nil {
		return nil, err
	}
	r, err := New(raw.Type())
	if err != nil {
		return nil, err
	}
	return r, raw.Decode(r)
}

func TestEveryTypeRoundTrips(t *testing.T) {
	for _, want := range samples {
		if got, err := decode(Append(nil, want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	for kind := range Type(255) {
		if _, err := New(kind); err == nil && !slices.ContainsFunc(samples, func(r Record) bool { return r.Type() == kind }) {
			t.Errorf("type %d has no sample", kind)
		}
	}
}

func TestEveryFlippedBitIsCaught(t *testing.T) {
	for _, r := range samples {
		data := Append(nil, r)
		for bit := range 8 * len(data) {
			data[bit/8] ^= 1 << (bit % 8)
			if _, err := Check(data); !errors.Is(err, ErrDamaged) {
				t.Fatalf("bit %d of %T: got %v", bit, r, err)
			}
			data[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func TestPropertiesAreReadFromTheHeadOnlyIfWholeAndIntact(t *testing.T) {
	data := Append(nil, samples[0])
	properties, needed, ok := PropertiesIn(data)
	if !ok || properties != "a\x01b" {
		t.Fatalf("got %q, %v", properties, ok)
	}
	for i := HeaderBytes; i < needed; i++ {
		_, _, cut := PropertiesIn(data[:i])
		data[i] ^= 2
		_, _, flipped := PropertiesIn(data)
		if data[i] ^= 2; cut || flipped {
			t.Errorf("byte %d: taken when cut: %v, when flipped: %v", i, cut, flipped)
		}
	}
}
