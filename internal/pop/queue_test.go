package pop

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/record"
)

func offsetsOf(deliveries []Delivery) (offsets []int64) {
	for _, d := range deliveries {
		offsets = append(offsets, d.Offset)
	}
	return offsets
}

// take takes what has lapsed, or else so many fresh messages.
func take(q *Queue, now, invisible int64, inOrder bool, fresh int64) *record.Pop {
	offer := q.Offer(now, inOrder, 1000)
	r := &record.Pop{PopRef: record.PopRef{At: now}, Until: now + invisible, InOrder: inOrder, From: offer.Next, Next: offer.Next}
	for r.Again = offsetsOf(offer.Lapsed); offer.Fresh && r.Again == nil && r.Next < r.From+fresh; r.Next++ {
		r.Fresh = append(r.Fresh, r.Next)
	}
	if !q.Take(r) {
		return nil
	}
	return r
}

func ack(q *Queue, at int64, offsets ...int64) bool {
	return q.Ack(&record.Ack{PopRef: record.PopRef{At: at}, Offsets: offsets})
}

func TestAQueueOffersJustWhatHasLapsedAndCountsAttempts(t *testing.T) {
	type out struct {
		at, until int64
		attempts  int32
	}
	rapid.Check(t, func(t *rapid.T) {
		q, model, now, next := At(5), map[int64]out{}, int64(1), int64(5)
		someOut := func(t *rapid.T) int64 {
			if len(model) == 0 {
				t.Skip()
			}
			return rapid.SampledFrom(slices.Sorted(maps.Keys(model))).Draw(t, "offset")
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) { now += rapid.Int64Range(1, 9).Draw(t, "millis") },
			"pop": func(t *rapid.T) {
				r := take(q, now, rapid.Int64Range(1, 20).Draw(t, "invisible"), false, rapid.Int64Range(1, 300).Draw(t, "count"))
				for _, offset := range slices.Concat(r.Fresh, r.Again) {
					model[offset] = out{now, r.Until, model[offset].attempts + 1}
				}
				if next = r.Next; q.Take(r) {
					t.Fatal("the same pop held twice")
				}
			},
			"ack": func(t *rapid.T) {
				offset := someOut(t)
				if ack(q, now+1, offset) || ack(q, 0, offset) || !ack(q, model[offset].at, offset) || !ack(q, model[offset].at, offset) {
					t.Fatal("only a delivery's own handle must count, and that again and again")
				}
				delete(model, offset)
			},
			"hide": func(t *rapid.T) {
				offset := someOut(t)
				o := model[offset]
				o.until = now + rapid.Int64Range(1, 20).Draw(t, "invisible")
				if model[offset] = o; !q.Hide(&record.Hide{PopRef: record.PopRef{At: o.at}, Offsets: []int64{offset}, Until: o.until}) {
					t.Fatal("the latest handle was refused")
				}
			},
			"skip": func(t *rapid.T) {
				to := someOut(t)
				q.SkipTo(to)
				maps.DeleteFunc(model, func(offset int64, _ out) bool { return offset < to })
			},
			"checkpoint": func(t *rapid.T) {
				saved := codec.Encode(nil, q.Code)
				if q = new(Queue); codec.Decode(saved, q.Code) != nil || !bytes.Equal(saved, codec.Encode(nil, q.Code)) {
					t.Fatal("the checkpoint does not read back")
				}
			},
			"": func(t *rapid.T) {
				want, got, floor := map[int64]int32{}, map[int64]int32{}, next
				for offset, o := range model {
					if floor = min(floor, offset); o.until <= now {
						want[offset] = o.attempts
					}
				}
				for _, d := range q.Offer(now, false, len(model)).Lapsed {
					got[d.Offset] = d.Failures()
				}
				if !maps.Equal(got, want) || q.Floor() != floor {
					t.Fatalf("%v have lapsed and the floor is %d, want %v and %d", got, q.Floor(), want, floor)
				}
			},
		})
	})
}

func TestInOrderOneFailingMessageIsRetriedAlone(t *testing.T) {
	q := At(0)
	take(q, 1, 10, true, 3)
	if take(q, 5, 10, true, 3) != nil {
		t.Fatal("more was given out while some was invisible")
	}
	for _, now := range []int64{11, 21} {
		if r := take(q, now, 10, true, 3); !slices.Equal(r.Again, []int64{0}) || r.Fresh != nil {
			t.Fatalf("at %d, got %+v", now, r)
		}
	}
	if ack(q, 11, 0) || !ack(q, 21, 0) {
		t.Fatal("only the latest delivery's acknowledgement must count")
	}
	if lapsed := q.Offer(22, true, 9).Lapsed; len(lapsed) != 1 || lapsed[0].Offset != 1 || lapsed[0].Failures() != 1 {
		t.Fatalf("then came %+v", lapsed)
	}
}

func TestASlowConsumersAcknowledgementCountsButItsHideDoesNot(t *testing.T) {
	q := At(0)
	take(q, 1, 10, false, 1)
	take(q, 11, 10, false, 1)
	if q.Hide(&record.Hide{PopRef: record.PopRef{At: 1}, Offsets: []int64{0}, Until: 12}) || !ack(q, 1, 0) || q.Out() != 0 {
		t.Fatalf("%d are out", q.Out())
	}
}

func TestAnExcusedDeliveryIsNoAttempt(t *testing.T) {
	q := At(0)
	take(q, 1, 10, false, 1)
	for range 2 {
		q.Hide(&record.Hide{PopRef: record.PopRef{At: 1}, Offsets: []int64{0}, Until: 2, Excused: true})
	}
	if failures := q.Offer(2, false, 1).Lapsed[0].Failures(); failures != 0 {
		t.Fatalf("got %d failures", failures)
	}
}

func TestNothingFreshIsOfferedWhileTooMuchIsOut(t *testing.T) {
	q := At(0)
	if take(q, 1, 10, false, MaxOut); q.Offer(2, false, 1).Fresh || !q.WaitsForAcks() {
		t.Fatal("there is no limit")
	}
	if ack(q, 1, 7); !q.Offer(2, false, 1).Fresh {
		t.Fatal("an acknowledgement made no room")
	}
}
