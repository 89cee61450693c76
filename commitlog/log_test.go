package commitlog

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
)

const dir = "/log"

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(disk vfs.FS) (*Log, error) { return Open(disk, dir, slog.New(slog.DiscardHandler)) }

func TestTheLogBehavesAsAListThatKeepsWhatWasSynced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			disk      = simdisk.New()
			model     []Entry
			positions []int64 // of each entry's data
			synced    int
		)
		l, err := open(disk)
		must(t, err)
		appendOne := func(t *rapid.T) {
			e := Entry{Term: uint64(len(model) / 3), Index: uint64(len(model) + 1), Kind: Kind(len(model) % 2)}
			e.Data = bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, rapid.OneOf(rapid.IntRange(1, 2000), rapid.IntRange(1, 2000), rapid.Just(waypointBytes/9)).Draw(t, "size"))
			model, positions = append(model, e), append(positions, l.head.position+FrameHeaderBytes)
			must(t, l.Append(e))
		}
		t.Repeat(map[string]func(*rapid.T){
			"append": appendOne,
			"sync": func(t *rapid.T) {
				must(t, l.Sync())
				must(t, l.SetHardState(HardState{ID: 1}))
				synced = len(model)
			},
			"roll": func(t *rapid.T) {
				appendOne(t)
				must(t, l.Roll(rapid.Int64Range(0, 1).Draw(t, "gap")<<20))
				synced = len(model)
				appendOne(t)
			},
			"truncate": func(t *rapid.T) {
				if len(model) > 1 {
					synced = rapid.IntRange(1, len(model)-1).Draw(t, "kept")
					must(t, l.Truncate(uint64(synced)))
					model, positions = model[:synced], positions[:synced]
				}
			},
			"power cut": func(t *rapid.T) {
				disk = disk.Reboot(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
				l, err = open(disk)
				must(t, err)
				if int(l.LastIndex()) < synced {
					t.Fatalf("%d entries were synced, but %d are left", synced, l.LastIndex())
				}
				synced = int(l.LastIndex())
				model, positions = model[:synced], positions[:synced]
			},
			"": func(t *rapid.T) {
				if len(model) == 0 {
					return
				}
				i := rapid.IntRange(0, len(model)-1).Draw(t, "from")
				entries, err := l.Entries(model[i].Index, l.LastIndex()+1, 1<<30)
				must(t, err)
				term, err := l.Term(model[i].Index)
				must(t, err)
				var extents []Extent
				var want []byte
				for _, j := range rapid.SliceOfN(rapid.IntRange(0, len(model)-1), 1, 5).Draw(t, "gathered") {
					extents, want = append(extents, Extent{Start: positions[j], Size: len(model[j].Data)}), append(want, model[j].Data...)
				}
				data, err := l.Gather(nil, extents)
				must(t, err)
				if !reflect.DeepEqual(entries, model[i:]) || term != model[i].Term || !bytes.Equal(data, want) {
					t.Fatalf("the log from entry %d on is not what was appended", i+1)
				}
			},
		})
	})
}

// filled returns a disk with three segments of three synced entries each.
func filled(t *testing.T, vouchForLast bool) (*simdisk.Disk, []Segment) {
	disk := simdisk.New()
	l, err := open(disk)
	must(t, err)
	for i := range uint64(9) {
		if i > 0 && i%3 == 0 {
			must(t, l.Roll(0))
		}
		must(t, l.Append(Entry{Term: 1, Index: i + 1, Data: []byte("an amount of 1050")}))
		must(t, l.Sync())
	}
	must(t, l.trim())
	if vouchForLast {
		must(t, l.SetHardState(HardState{}))
	}
	return disk, l.Segments()
}

func rewrite(t *testing.T, disk vfs.FS, path string, change func([]byte) []byte) []byte {
	data, err := vfs.ReadFile(disk, path)
	must(t, err)
	data = change(data)
	must(t, vfs.WriteFile(disk, path, data))
	return data
}

func wantCorruption(t *testing.T, err error, path string) {
	t.Helper()
	if damage, ok := errors.AsType[*CorruptionError](err); !ok || damage.File != path {
		t.Fatalf("got %v, want damage to %s", err, path)
	}
}

func TestAnyFlippedByteOfTheOpenSegmentStopsTheStartAndChangesNothing(t *testing.T) {
	const frameBytes = FrameHeaderBytes + len("an amount of 1050")
	for vouchForLast, frames := range map[bool]int{true: 3, false: 2} {
		for offset := range segmentHeaderBytes + frames*frameBytes {
			disk, segments := filled(t, vouchForLast)
			damaged := rewrite(t, disk, segments[2].path, func(data []byte) []byte {
				data[offset] ^= 0x10
				return data
			})
			_, err := open(disk)
			wantCorruption(t, err, segments[2].path)
			if after, _ := vfs.ReadFile(disk, segments[2].path); !bytes.Equal(after, damaged) {
				t.Fatalf("byte %d: the file was changed", offset)
			}
		}
	}
}

func TestDamageToASealedSegmentIsReportedWhenItIsRead(t *testing.T) {
	disk, segments := filled(t, true)
	rewrite(t, disk, segments[1].path, func(data []byte) []byte { return bytes.Replace(data, []byte("1050"), []byte("9050"), 1) })
	l, err := open(disk)
	must(t, err)
	_, err = l.Entries(1, 10, 1<<20)
	wantCorruption(t, err, segments[1].path)
	if want := fmt.Sprint("position ", segments[1].Base); !strings.Contains(err.Error(), want) {
		t.Errorf("%q does not say %q", err, want)
	}
}

func TestMissingOrShortFilesStopTheStart(t *testing.T) {
	for i := range 3 {
		disk, segments := filled(t, true)
		must(t, disk.Remove(segments[i].path))
		_, err := open(disk)
		wantCorruption(t, err, []string{dir, segments[2].path, segments[1].path}[i])

		disk, segments = filled(t, true)
		rewrite(t, disk, segments[i].path, func(data []byte) []byte { return data[:len(data)-1] })
		_, err = open(disk)
		wantCorruption(t, err, segments[min(i+1, 2)].path)
	}
}

func TestALaterFormatIsRefusedByName(t *testing.T) {
	disk, _ := filled(t, true)
	must(t, vfs.WriteFile(disk, filepath.Join(dir, hardStateName), encodeBlock(hardStateBlock{Version: FormatVersion + 1})))
	if _, err := open(disk); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Fatalf("got %v", err)
	}
}
