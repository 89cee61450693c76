package dedup

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/record"
)

func TestAKeyCountsForExactlyItsWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			w     Window
			now   int64
			model = map[[2]uint64]entry{}
		)
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				d := record.Dedup{
					Key:          Key(rapid.StringMatching(`a?b?`).Draw(t, "topic"), rapid.StringMatching(`b?c`).Draw(t, "key")),
					WindowMillis: rapid.Int64Range(1, 20).Draw(t, "window"),
				}
				got, repeated := w.Find(d, now)
				if first := model[d.Key]; repeated != (first.until > now) || repeated && got != first.Receipt {
					t.Fatalf("got %v, %v; the first was %v", got, repeated, first)
				}
				if receipt := (Receipt{Position: now, Offset: 1, Due: 2, QueueID: 3}); !repeated {
					w.Add(d, receipt, now)
					model[d.Key] = entry{Receipt: receipt, until: now + d.WindowMillis}
				}
			},
			"wait": func(t *rapid.T) {
				now += rapid.Int64Range(0, 9).Draw(t, "time")
				w.Expire(now)
			},
			"checkpoint": func(t *rapid.T) {
				data := codec.Encode(nil, w.Code)
				w = Window{}
				if err := codec.Decode(data, w.Code); err != nil {
					t.Fatal(err)
				}
			},
		})
	})
}

func TestAWindowIsBounded(t *testing.T) {
	var w Window
	key := func(i uint64) record.Dedup { return record.Dedup{Key: [2]uint64{i}, WindowMillis: 1} }
	for i := range uint64(MaxKeys + 1) {
		w.Add(key(i), Receipt{}, 0)
	}
	_, first := w.Find(key(0), 0)
	_, second := w.Find(key(1), 0)
	if first || !second || len(w.numbers) != MaxKeys {
		t.Errorf("first: %v, second: %v, of %d", first, second, len(w.numbers))
	}
}
