package consumequeue

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type placed struct {
	offset int64
	Entry
}

func readAll(x *Index, queue ID, offset int64, step int) (all []placed, err error) {
	for {
		first, entries, err := x.Read(queue, offset, step, nil)
		if err != nil || len(entries) == 0 {
			return all, err
		}
		for i, e := range entries {
			all = append(all, placed{first + int64(i), e})
		}
		offset = first + int64(len(entries))
	}
}

func TestQueuesBehaveAsListsWhereverTheirEntriesAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := New(simdisk.New(), "/index")
		var (
			model          = make([][]placed, x.NewQueue()+1)
			unwritten      []commitlog.Segment
			base, position int64
		)
		someQueue := func(t *rapid.T) ID { return ID(rapid.IntRange(0, len(model)-1).Draw(t, "queue")) }
		t.Repeat(map[string]func(*rapid.T){
			"new queue": func(*rapid.T) {
				x.NewQueue()
				model = append(model, nil)
			},
			"add": func(t *rapid.T) {
				for range rapid.IntRange(1, 9).Draw(t, "count") {
					queue := someQueue(t)
					position++
					e := Entry{Position: position, Time: position + 1, Body: position + 2, Size: 3, Tag: 4}
					model[queue] = append(model[queue], placed{x.Add(queue, e), e})
				}
			},
			"seal": func(t *rapid.T) {
				position++
				unwritten = append(unwritten, commitlog.Segment{Base: base, End: position})
				base = position
				x.Seal(unwritten[len(unwritten)-1])
				x.Skip(rapid.SampledFrom([]int64{0, 0, 7}).Draw(t, "gap"))
			},
			"write": func(t *rapid.T) {
				if len(unwritten) > 0 {
					must(t, x.Write(unwritten[0]))
					unwritten = unwritten[1:]
				}
			},
			"": func(t *rapid.T) {
				queue := someQueue(t)
				from := rapid.Int64Range(0, x.End(queue)).Draw(t, "from")
				want := slices.DeleteFunc(slices.Clone(model[queue]), func(p placed) bool { return p.offset < from })
				got, err := readAll(x, queue, from, rapid.IntRange(1, 5).Draw(t, "step"))
				if err != nil || !slices.Equal(got, want) {
					t.Fatalf("got %v, %v; want %v", got, err, want)
				}

				target, wantOffset := rapid.Int64Range(0, position+1).Draw(t, "target"), x.End(queue)
				if i := slices.IndexFunc(want, func(p placed) bool { return p.Position >= target }); i >= 0 {
					wantOffset = want[i].offset
				}
				if offset, err := x.Search(queue, from, func(e Entry) bool { return e.Position >= target }); err != nil || offset != wantOffset {
					t.Fatalf("the search gave %d, %v; want %d", offset, err, wantOffset)
				}

				i := slices.IndexFunc(model[queue], func(p placed) bool { return p.Position == target })
				if offset, e, found, err := x.At(queue, target); err != nil || found != (i >= 0) || found && (offset != model[queue][i].offset || e != model[queue][i].Entry) {
					t.Fatalf("at %d is %d, %v, %v, %v", target, offset, e, found, err)
				}
			},
		})
	})
}

func TestEveryFlippedByteOfAFileIsNoticed(t *testing.T) {
	disk, segment := simdisk.New(), commitlog.Segment{Stamp: 42}
	x := New(disk, "/index")
	queue := x.NewQueue()
	x.Add(queue, Entry{Position: 1})
	x.Add(queue, Entry{Position: 2})
	x.Seal(segment)
	must(t, x.Write(segment))
	data, err := vfs.ReadFile(disk, x.path(segment))
	must(t, err)

	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 1
		must(t, vfs.WriteFile(disk, x.path(segment), damaged))
		x.Detach(func(commitlog.Segment) bool { return true })
		if err = x.Attach(segment); err == nil {
			_, err = readAll(x, queue, 0, 9)
		}
		if _, ok := errors.AsType[*FileError](err); !ok {
			t.Fatalf("byte %d: got %v", i, err)
		}
	}
	must(t, vfs.WriteFile(disk, x.path(segment), data))
	x.Reopen(segment)
	if x.Attach(commitlog.Segment{Stamp: 43}) == nil {
		t.Error("the index of another log was taken")
	}
}
