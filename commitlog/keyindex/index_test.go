package keyindex

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
)

var segment = commitlog.Segment{Base: 1 << 40, Stamp: 7}

// filled returns an index with so many records in one segment, and the positions that each hash has.
func filled(disk vfs.FS, records int) (*Index, map[uint32][]int64) {
	x, model, random := New(disk, "/"), map[uint32][]int64{1: nil}, rand.New(rand.NewPCG(1, uint64(records)))
	x.Begin(segment.Base)
	for i := range int64(records) {
		hash, position := random.Uint32N(uint32(records))*0x9E3779B1, segment.Base+i*(1<<31/int64(records))
		for range 1 + i%2 { // A message may give a key twice.
			x.Add(hash, position)
		}
		model[hash] = append(model[hash], position)
	}
	return x, model
}

func TestEveryHashHasItsPositionsInMemoryAndInItsFile(t *testing.T) {
	for _, records := range []int{0, 1, 200, 20_000} {
		x, model := filled(simdisk.New(), records)
		for range 2 {
			for hash, want := range model {
				if got, err := x.Find(segment, Query{Hash: hash}); err != nil || !slices.Equal(got, want) {
					t.Fatalf("of %d records, the hash %d has %v, %v; want %v", records, hash, got, err, want)
				}
			}
			if err := x.Write(segment); err != nil || len(x.inMemory) > 0 {
				t.Fatalf("the table was not written and freed: %v", err)
			}
		}
	}
}

func TestADamagedOrForeignFileNeverGivesAWrongAnswer(t *testing.T) {
	disk := simdisk.New()
	x, model := filled(disk, 200)
	if err := x.Write(segment); err != nil {
		t.Fatal(err)
	}
	if _, err := x.Find(commitlog.Segment{Base: segment.Base, Stamp: 8}, Query{}); err == nil {
		t.Error("another log's file was used")
	}
	data, _ := vfs.ReadFile(disk, x.path(segment))
	for i := range data {
		data[i] ^= 4
		if err := vfs.WriteFile(disk, x.path(segment), data); err != nil {
			t.Fatal(err)
		}
		data[i] ^= 4
		x.Close()
		noticed := false
		for hash, want := range model {
			got, err := x.Find(segment, Query{Hash: hash})
			if noticed = noticed || err != nil; err == nil && !slices.Equal(got, want) {
				t.Fatalf("with byte %d flipped, got %v", i, got)
			}
		}
		if !noticed {
			t.Fatalf("no lookup notices that byte %d is flipped", i)
		}
	}
}
