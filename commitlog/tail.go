package commitlog

import "sort"

// The tail's bounds. Consumers that keep up read from it, and so does Raft.
const (
	tailBytes   = 8 << 20
	tailEntries = 8192
)

// tail keeps the latest entries in memory.
type tail struct {
	entries []tailEntry
	bytes   int
}

type tailEntry struct {
	Entry
	dataPosition int64
}

func (t *tail) add(position int64, e Entry) {
	for len(t.entries) > 0 && (t.bytes > tailBytes || len(t.entries) >= tailEntries) {
		t.bytes -= len(t.entries[0].Data)
		t.entries[0] = tailEntry{}
		t.entries = t.entries[1:]
	}
	t.entries = append(t.entries, tailEntry{Entry: e, dataPosition: position + FrameHeaderBytes})
	t.bytes += len(e.Data)
}

// entry returns the entry with an index, if the tail has it.
func (t *tail) entry(index uint64) (Entry, bool) {
	if len(t.entries) == 0 || index < t.entries[0].Index {
		return Entry{}, false
	}
	return t.entries[index-t.entries[0].Index].Entry, true
}

// bytesAt returns an extent, or nil unless one entry of the tail has it all.
func (t *tail) bytesAt(extent Extent) []byte {
	position, size := extent.Start, extent.Size
	if len(t.entries) == 0 || position < t.entries[0].dataPosition {
		return nil
	}
	e := &t.entries[sort.Search(len(t.entries), func(i int) bool { return t.entries[i].dataPosition > position })-1]
	if start := position - e.dataPosition; start <= int64(len(e.Data)-size) {
		return e.Data[start : start+int64(size)]
	}
	return nil
}
