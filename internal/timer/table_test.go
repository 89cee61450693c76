package timer

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

func TestATableBehavesAsASortedSliceAndItsSnapshotsStandStill(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		anyWidth := func() int64 { return random.Int64() >> (63 - random.IntN(8*int(seed)+8)) }
		var (
			table Table
			want  []Timer
		)
		for range 10 {
			snapshot, coded := table.Snapshot(), codec.Encode(nil, table.Code)
			for range 1000 {
				ref := record.TimerRef{Due: anyWidth(), ID: anyWidth() / 2}
				action := random.IntN(8)
				if action < 3 && len(want) > 0 {
					ref = want[random.IntN(len(want))*min(action, 1)].TimerRef
				}
				i, pending := slices.BinarySearchFunc(want, ref, func(t Timer, ref record.TimerRef) int { return t.Compare(ref) })
				if got, found := table.Find(ref); found != pending || table.Has(ref) != pending || found && got != want[i] {
					t.Fatalf("seed %d: looking for %v gave %v, %v", seed, ref, got, found)
				}
				switch {
				case !pending:
					want = slices.Insert(want, i, Timer{ref, held.Message{Body: ref.ID, Size: uint32(anyWidth()), Tag: uint32(anyWidth()), Queue: consumequeue.ID(anyWidth())}})
					table.Add(want[i])
					table.Keys.Add(message.Key{Text: "key"}, ref)
				case action == 2:
					want[i].Body = ref.ID + anyWidth()/2
					table.Move(ref, want[i].Body)
				default:
					table.Remove(ref)
					want = slices.Delete(want, i, i+1)
				}
			}
			table.Keys.Sweep(anyWidth(), table.Has)
			if !bytes.Equal(codec.Encode(nil, snapshot.Code), coded) {
				t.Fatalf("seed %d: a snapshot has changed", seed)
			}
			var loaded Table
			if err := codec.Decode(codec.Encode(nil, table.Code), loaded.Code); err != nil {
				t.Fatal(err)
			}
			middle := len(want) / 2
			earlier := slices.DeleteFunc(slices.Clone(want), func(t Timer) bool { return t.Body >= want[middle].Body })
			if loaded.Len() != len(want) || !slices.Equal(slices.Collect(loaded.All()), want) ||
				!slices.Equal(slices.Collect(table.From(want[middle].TimerRef)), want[middle:]) ||
				!slices.Equal(slices.Collect(table.StoredBefore(want[middle].Body)), earlier) {
				t.Fatalf("seed %d: the table has other timers than were put in", seed)
			}
			keyed := loaded.Keys.Find(message.Key{Text: "key"})
			if slices.ContainsFunc(want, func(t Timer) bool { return !slices.Contains(keyed, t.TimerRef) }) {
				t.Fatalf("seed %d: a pending timer is not found by its key", seed)
			}
		}
	}
}
