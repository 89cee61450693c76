package timer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

func TestKeysOf(t *testing.T) {
	m := &message.Message{Topic: "t", Properties: "KEYS\x01 a  订单 \x02UNIQ_KEY\x01a"}
	if got := slices.Collect(KeysOf(m)); !slices.Equal(got, []Key{{"t", true, "a"}, {"t", false, "a"}, {"t", false, "订单"}}) {
		t.Errorf("got %v", got)
	}
}

func TestATimerIsFoundByKeyUntilItIsDueAndIsThenSweptAway(t *testing.T) {
	const count, epoch = 100_000, 1_800_000_000_000
	key := func(i int64) Key { return Key{Topic: "t", Text: fmt.Sprint("order-", i)} }
	ref := func(i int64) record.TimerRef { return record.TimerRef{Due: epoch + i + count/2, ID: i} }

	var before, table Table
	for i := range int64(count) {
		before.Keys.Add(key(i), ref(i))
	}
	before.Keys.Sweep(epoch+count, func(r record.TimerRef) bool { return r.ID == 7 })
	if err := codec.Decode(codec.Encode(nil, before.Code), table.Code); err != nil {
		t.Fatal(err)
	}
	for i := range int64(count) {
		if got := table.Keys.Find(key(i)); slices.Contains(got, ref(i)) != (i >= count/2 || i == 7) {
			t.Fatalf("timer %d: got %v", i, got)
		}
	}
}
