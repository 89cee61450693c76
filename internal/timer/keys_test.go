package timer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

func TestATimerIsFoundByKeyUntilItIsDueAndIsThenSweptAway(t *testing.T) {
	const count, epoch = 100_000, 1_800_000_000_000
	key := func(i int64) message.Key { return message.Key{Topic: "t", Text: fmt.Sprint("order-", i)} }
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
