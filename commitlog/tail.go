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
	end          mark
}

func (t *tail) add(e Entry, end mark) {
	for len(t.entries) > 0 && (t.bytes > tailBytes || len(t.entries) >= tailEntries) {
		t.bytes -= len(t.entries[0].Data)
		t.entries[0] = tailEntry{}
		t.entries = t.entries[1:]
	}
	t.entries = append(t.entries, tailEntry{Entry: e, dataPosition: end.position - int64(len(e.Data)), end: end})
	t.bytes += len(e.Data)
}

// entry returns the entry with an index, or nil.
func (t *tail) entry(index uint64) *tailEntry {
	if len(t.entries) == 0 || index-t.entries[0].Index >= uint64(len(t.entries)) {
		return nil
	}
	return &t.entries[index-t.entries[0].Index]
}

// truncate drops the entries after an index.
func (t *tail) truncate(index uint64) {
	for last := len(t.entries) - 1; last >= 0 && t.entries[last].Index > index; last-- {
		t.bytes -= len(t.entries[last].Data)
		t.entries = t.entries[:last]
	}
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
