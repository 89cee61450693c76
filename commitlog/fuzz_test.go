package commitlog_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/commitlog/keyindex"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
	"github.com/escrowmq/escrowmq/test/fuzzing"
)

const (
	folder             = "/store"
	segmentHeaderBytes = 56
)

var (
	le      = binary.LittleEndian
	quiet   = slog.New(slog.DiscardHandler)
	indexed = commitlog.Segment{Base: 1000, End: 2000, Stamp: 7}
)

// files are the contents of a folder, by name.
type files map[string][]byte

// store is one kind of folder.
type store struct {
	sample func(testing.TB) files
	reseal func(files)
	check  func(*testing.T, vfs.FS)
}

var (
	logStore   = store{sampleLog, resealLog, checkLog}
	queueStore = store{sampleQueues, resealQueues, checkQueues}
	keyStore   = store{sampleKeys, resealKeys, checkKeys}
)

// read checks a folder twice: as it is, and with its checksums put right.
func (s store) read(t *testing.T, changed files, inputBytes int) {
	fuzzing.InProportion(t, inputBytes, func() {
		s.check(t, changed.onDisk(t))
		s.reseal(changed)
		s.check(t, changed.onDisk(t))
	})
}

// FuzzFiles replaces one file of a folder.
func FuzzFiles(f *testing.F) {
	var parsers []fuzzing.Parser
	for _, s := range []store{logStore, queueStore, keyStore} {
		sample := s.sample(f)
		for _, name := range slices.Sorted(maps.Keys(sample)) {
			parsers = append(parsers, fuzzing.Parser{Seeds: [][]byte{sample[name]}, Check: func(t *testing.T, data []byte) {
				changed := sample.clone()
				changed[name] = slices.Clone(data)
				s.read(t, changed, len(data))
			}})
		}
	}
	fuzzing.Parsers(f, parsers...)
}

func TestFilesThatAreWrongThoughTheirChecksumsMatch(t *testing.T) {
	const frameBytes = commitlog.FrameHeaderBytes + len("data")
	segments := sampleLog(t).segments()
	keys := commitlog.FileName(indexed.Base, keyindex.FileSuffix)
	for name, c := range map[string]struct {
		store  store
		file   string
		fields map[int]uint64 // by where they are
	}{
		"a frame of 4 GiB":                     {logStore, segments[2], map[int]uint64{segmentHeaderBytes + 36: math.MaxUint32}},
		"a base after every segment":           {logStore, "base", map[int]uint64{12: 1 << 40}},
		"entries missing between two segments": {logStore, segments[2], map[int]uint64{32: 16, segmentHeaderBytes + 24: 17, segmentHeaderBytes + frameBytes + 24: 18}},
		"a bucket of 32 GiB":                   {keyStore, keys, map[int]uint64{16: math.MaxUint32}},
		"a bucket before its file":             {keyStore, keys, map[int]uint64{8: 1 << 63}},
	} {
		t.Run(name, func(t *testing.T) {
			changed := c.store.sample(t)
			for at, value := range c.fields {
				le.PutUint64(changed[c.file][at:], value)
			}
			c.store.read(t, changed, 0)
		})
	}
}

func TestAQueueWhoseFilesDisagreeIsRebuilt(t *testing.T) {
	x := consumequeue.New(simdisk.New(), folder)
	defer x.Close()
	queue := x.NewQueue()
	for i, step := range []struct{ entries, skip int64 }{{1, 100}, {0, -100}, {1, 10}} {
		for range step.entries {
			x.Add(queue, consumequeue.Entry{})
		}
		segment := commitlog.Segment{Base: int64(i), End: int64(i + 1)}
		x.Seal(segment)
		x.Skip(step.skip)
		succeed(t, x.Write(segment))
	}
	if _, _, err := x.Read(queue, 5, 1, nil); !errors.As(err, new(*consumequeue.FileError)) {
		t.Errorf("got %v", err)
	}
}

func succeed(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func filesOn(t testing.TB, disk vfs.FS) files {
	names, err := disk.List(folder)
	succeed(t, err)
	found := files{}
	for _, name := range names {
		found[name], err = vfs.ReadFile(disk, filepath.Join(folder, name))
		succeed(t, err)
	}
	return found
}

func (fs files) segments() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fs)), func(name string) bool { return filepath.Ext(name) != ".log" })
}

func (fs files) clone() files {
	clone := files{}
	for name, data := range fs {
		clone[name] = slices.Clone(data)
	}
	return clone
}

func (fs files) onDisk(t testing.TB) vfs.FS {
	disk := simdisk.New()
	for name, data := range fs {
		succeed(t, vfs.WriteFile(disk, filepath.Join(folder, name), data))
	}
	return disk
}

// reseal puts right the checksum that ends a block, and returns the block. It returns nil if data does not have all of it.
func reseal(data []byte, at, size int, seed uint32) []byte {
	if at < 0 || at > len(data)-size || size < codec.ChecksumBytes {
		return nil
	}
	return codec.AppendChecksum(data[:at+size-codec.ChecksumBytes], at, seed)[at:]
}

// sampleLog has been cut, and has a segment from before its base, a sealed one and an open one.
func sampleLog(t testing.TB) files {
	disk := simdisk.New()
	l, err := commitlog.Open(disk, folder, quiet)
	succeed(t, err)
	for i := range uint64(8) {
		if i > 0 && i%2 == 0 {
			succeed(t, l.Roll(int64(i-2)))
		}
		succeed(t, l.Append(commitlog.Entry{Term: 1, Index: i + 1, Data: []byte("data")}), l.Sync())
	}
	succeed(t, l.SetHardState(commitlog.HardState{ID: 1}), l.Cut(l.Segments()[2].Base, l.Segments()[1].Base, []byte("state")), l.Close())
	sample := filesOn(t, disk)
	for _, name := range sample.segments() {
		clear(sample[name][12:16]) // With a random salt, no finding could be repeated.
	}
	resealLog(sample)
	return sample
}

func resealLog(fs files) {
	reseal(fs["hardstate"], 0, len(fs["hardstate"]), 0)
	reseal(fs["base"], 0, 24, 0)
	reseal(fs["base"], 24, len(fs["base"])-24, 0)
	var previous uint32
	for _, name := range fs.segments() {
		data := fs[name]
		if len(data) < segmentHeaderBytes {
			continue
		}
		le.PutUint32(data[48:], previous)
		reseal(data, 0, segmentHeaderBytes, 0)
		for rest := data[segmentHeaderBytes:]; len(rest) >= commitlog.FrameHeaderBytes && le.Uint64(rest) != 0; {
			end := min(commitlog.FrameHeaderBytes+int(le.Uint32(rest[36:])), len(rest))
			le.PutUint32(rest[40:], codec.Checksum(0, rest[commitlog.FrameHeaderBytes:end]))
			le.PutUint32(rest[44:], previous)
			previous, rest = le.Uint32(reseal(rest, 0, commitlog.FrameHeaderBytes, le.Uint32(data[12:]))[48:]), rest[end:]
		}
	}
}

// walker notes how far a walk gets.
type walker struct {
	last  uint64
	holes int
}

func (w *walker) Entry(e commitlog.Entry, _ int64) error {
	w.last = e.Index
	return nil
}

func (w *walker) Hole(commitlog.Hole) error {
	w.holes++
	return nil
}

func checkLog(t *testing.T, disk vfs.FS) {
	var walked walker
	inspected, walkErr := commitlog.Inspect(disk, folder)
	if walkErr == nil {
		_, walkErr = inspected.Walk(&walked)
	}
	before := filesOn(t, disk)
	l, err := commitlog.Open(disk, folder, quiet)
	if err != nil {
		after := filesOn(t, disk)
		for _, name := range before.segments()[:2] { // The last may be taken for an empty one, and removed.
			if !bytes.Equal(after[name], before[name]) {
				t.Fatalf("it changes %s, and then fails with %v", name, err)
			}
		}
		return
	}
	defer l.Close()
	if checkpoint, err := l.ReadBase(); err == nil && !bytes.Contains(before["base"], checkpoint) {
		t.Fatalf("the base has %q", checkpoint)
	}
	entries, err := l.Entries(l.FirstIndex(), l.LastIndex()+1, 1<<20)
	for i, e := range entries {
		if e.Index != l.FirstIndex()+uint64(i) {
			t.Fatalf("from %d on, it has %+v", l.FirstIndex(), entries)
		}
	}
	if walkErr == nil && walked.holes == 0 && err == nil && walked.last != l.LastIndex() {
		t.Fatalf("a walk finds no damage and ends at %d, but the log at %d", walked.last, l.LastIndex())
	}

	added := commitlog.Entry{Term: l.LastTerm(), Index: l.LastIndex() + 1, Data: []byte("more")}
	succeed(t, l.Append(added), l.Sync())
	again, err := commitlog.Open(disk, folder, quiet)
	succeed(t, err)
	defer again.Close()
	if again.LastIndex() != added.Index || again.End() != l.End() {
		t.Fatalf("entry %d was synced, but the log ends at %d", added.Index, again.LastIndex())
	}
}

const sampleQueueCount, sampleEntries = 2, 3

func sampleQueues(t testing.TB) files {
	disk := simdisk.New()
	x := consumequeue.New(disk, folder)
	defer x.Close()
	for range sampleQueueCount {
		queue := x.NewQueue()
		for i := range int64(sampleEntries) {
			x.Add(queue, consumequeue.Entry{Position: indexed.Base + 100*i, Time: i, Body: indexed.Base, Size: 50})
		}
	}
	x.Seal(indexed)
	succeed(t, x.Write(indexed))
	return filesOn(t, disk)
}

func resealQueues(fs files) {
	const blockBytes, entryBytes = 20, 36
	data := fs[commitlog.FileName(indexed.Base, consumequeue.FileSuffix)]
	header := reseal(data, 0, blockBytes, 0)
	for queue := 0; header != nil && queue < sampleQueueCount; queue++ {
		slot := reseal(data, blockBytes*(1+queue), blockBytes, uint32(queue)<<20)
		for i := 0; slot != nil && i < min(int(le.Uint32(slot[8:])), len(data)/entryBytes); i++ {
			at := blockBytes*(1+int(le.Uint32(header[4:]))) + entryBytes*(int(le.Uint32(slot[12:]))+i)
			reseal(data, at, entryBytes, uint32(queue)<<20^(le.Uint32(slot)+uint32(i)))
		}
	}
}

func checkQueues(t *testing.T, disk vfs.FS) {
	x := consumequeue.New(disk, folder)
	defer x.Close()
	rebuildable := func(err error) {
		if _, is := errors.AsType[*consumequeue.FileError](err); err != nil && !is {
			t.Fatalf("nothing would rebuild the file after %v", err)
		}
	}
	rebuildable(x.Attach(indexed))
	x.Skip(sampleEntries)
	for range sampleQueueCount {
		queue := x.NewQueue()
		for offset := range int64(sampleEntries) {
			first, entries, err := x.Read(queue, offset, 2, nil)
			if rebuildable(err); err == nil && (first < offset || len(entries) > 2) {
				t.Fatalf("from %d on it has %+v at %d", offset, entries, first)
			}
			position := indexed.Base + 100*offset
			_, e, found, err := x.At(queue, position)
			if rebuildable(err); found && e.Position != position {
				t.Fatalf("at %d it has %+v", position, e)
			}
		}
		_, err := x.Search(queue, 0, func(e consumequeue.Entry) bool { return e.Time > 0 })
		rebuildable(err)
	}
	_, err := x.EndsBefore(indexed.End)
	rebuildable(err)
}

const sampleHashes = 4

func sampleKeys(t testing.TB) files {
	disk, table := simdisk.New(), keyindex.NewTable(indexed.Base)
	for i := range 2 * sampleHashes {
		table.Add(uint32(i%sampleHashes), indexed.Base+int64(i))
	}
	succeed(t, keyindex.New(disk, folder).Save(indexed, table))
	return filesOn(t, disk)
}

func resealKeys(fs files) {
	const headerBytes, slotBytes, entryBytes = 8, 16, 8
	data := fs[commitlog.FileName(indexed.Base, keyindex.FileSuffix)]
	header := reseal(data, 0, headerBytes, indexed.Seed())
	for i := 0; header != nil && i < sampleHashes; i++ {
		block := func(at, size int) []byte {
			return reseal(data, at, size, indexed.Seed()+uint32(at)+le.Uint32(header)<<8)
		}
		if slot := block(headerBytes+i*slotBytes, slotBytes); slot != nil {
			block(int(le.Uint64(slot)), int(le.Uint32(slot[8:]))*entryBytes+codec.ChecksumBytes)
		}
	}
}

func checkKeys(t *testing.T, disk vfs.FS) {
	x := keyindex.New(disk, folder)
	defer x.Close()
	for hash := range uint32(sampleHashes) {
		positions, err := x.Find(indexed, keyindex.Query{Hash: hash})
		if err != nil && positions != nil || slices.ContainsFunc(positions, func(p int64) bool { return p < indexed.Base }) {
			t.Fatalf("got %d, %v", positions, err)
		}
	}
}
