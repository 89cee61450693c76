package timer

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/codec"
)

const (
	blockRows = 256
	columns   = 6
)

type row [columns]int64

// block is a short list of rows. A value is kept as its distance from its column's floor, in as few
// bytes as that column needs. Neighbours are alike, so a row of 48 bytes mostly takes about ten.
type block struct {
	layout
	count  int
	data   []byte
	shared atomic.Bool // with a snapshot, so it must not change
}

type layout struct {
	floor  row                // no value in a column is less
	starts [columns + 1]uint8 // of each column within a row, and then the row's end
}

func (l *layout) width(column int) int { return int(l.starts[column+1] - l.starts[column]) }
func (l *layout) rowBytes() int        { return int(l.starts[columns]) }

func (l *layout) fits(r row) bool {
	for column, value := range r {
		if value < l.floor[column] || uint64(value-l.floor[column])>>(8*l.width(column)) != 0 {
			return false
		}
	}
	return true
}

// pack returns the smallest block with some rows, of which there must be one.
func pack(rows ...row) *block {
	b, ceiling := &block{layout: layout{floor: rows[0]}, count: len(rows)}, rows[0]
	for i := range rows {
		for column, value := range &rows[i] {
			b.floor[column], ceiling[column] = min(b.floor[column], value), max(ceiling[column], value)
		}
	}
	for column := range columns {
		b.starts[column+1] = b.starts[column] + uint8(bits.Len64(uint64(ceiling[column]-b.floor[column]))+7)/8
	}
	b.data = make([]byte, len(rows)*b.rowBytes())
	for i, r := range rows {
		b.put(i, r)
	}
	return b
}

func (b *block) put(i int, r row) {
	var bytes [8 * columns]byte
	for column, value := range r {
		binary.LittleEndian.PutUint64(bytes[b.starts[column]:], uint64(value-b.floor[column]))
	}
	copy(b.data[i*b.rowBytes():], bytes[:b.rowBytes()])
}

func (b *block) value(i, column int) int64 {
	rest := b.data[i*b.rowBytes()+int(b.starts[column]):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return b.floor[column] + int64(binary.LittleEndian.Uint64(rest)&(1<<(8*b.width(column))-1))
}

func (b *block) row(i int) (r row) {
	for column := range r {
		r[column] = b.value(i, column)
	}
	return r
}

func (b *block) appendRows(dst []row) []row {
	for i := range b.count {
		dst = append(dst, b.row(i))
	}
	return dst
}

// own returns b, or a copy if b must not change.
func (b *block) own() *block {
	if b.shared.Load() {
		return &block{layout: b.layout, count: b.count, data: slices.Clone(b.data)}
	}
	return b
}

// with returns the block that replaces b, and has r as its row i. b must not be full.
func (b *block) with(i int, r row) *block {
	if !b.fits(r) {
		return pack(slices.Insert(b.appendRows(make([]row, 0, blockRows)), i, r)...)
	}
	b = b.own()
	var room [8 * columns]byte
	b.data = slices.Insert(b.data, i*b.rowBytes(), room[:b.rowBytes()]...)
	b.put(i, r)
	if b.count++; b.count == blockRows {
		b.data = slices.Clone(b.data) // It needs no room to grow.
	}
	return b
}

// without returns the block that replaces b, and lacks its row i.
func (b *block) without(i int) *block {
	b = b.own()
	if b.count--; i == 0 {
		b.data = b.data[b.rowBytes():]
	} else {
		b.data = slices.Delete(b.data, i*b.rowBytes(), (i+1)*b.rowBytes())
	}
	return b
}

// withoutAll returns the block that replaces b, and lacks the rows that are picked.
func (b *block) withoutAll(picked func(i int) bool) *block {
	first := 0
	for first < b.count && !picked(first) {
		first++
	}
	if first == b.count {
		return b
	}
	size := b.rowBytes()
	rest := &block{layout: b.layout, count: first, data: append(make([]byte, 0, len(b.data)), b.data[:first*size]...)}
	for i := first + 1; i < b.count; i++ {
		if !picked(i) {
			rest.count, rest.data = rest.count+1, append(rest.data, b.data[i*size:(i+1)*size]...)
		}
	}
	return rest
}

// blocks is a longer list. None of its blocks is empty.
type blocks []*block

// snapshot returns a copy that later changes to bs do not reach. It copies no rows.
func (bs blocks) snapshot() blocks {
	for _, b := range bs {
		b.shared.Store(true)
	}
	return slices.Clone(bs)
}

func (bs blocks) bytes() (sum int) {
	for _, b := range bs {
		sum += len(b.data)
	}
	return sum
}

// code is the list's layout in a checkpoint, where the rows lie as they do in memory.
func (bs *blocks) code(c *codec.Codec) {
	codec.Slice(c, (*[]*block)(bs), func(b **block, c *codec.Codec) {
		if c.Require(true) {
			*b = new(block)
		}
		if *b != nil {
			(*b).code(c)
		}
	})
	if c.Reading() && !c.Require(true) {
		*bs = nil
	}
}

func (b *block) code(c *codec.Codec) {
	for column := range columns {
		width := b.width(column)
		codec.Int(c, &b.floor[column])
		if codec.Int(c, &width); c.Require(0 <= width && width <= 8) {
			b.starts[column+1] = b.starts[column] + uint8(width)
		}
	}
	codec.Int(c, &b.count)
	if c.Bytes(&b.data); c.Require(0 < b.count && b.count <= blockRows && len(b.data) == b.count*b.rowBytes()) {
		b.data = slices.Clone(b.data)
	}
}
