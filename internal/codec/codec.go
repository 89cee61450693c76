// Package codec is the compact encoding of log records, checkpoints and the SDK's requests.
//
// One Codec either writes or reads, so a type describes its layout once, in a method that
// passes each of its fields by pointer. Integers are zigzag varints; strings, bytes and
// collections follow their length; hashes are little-endian and of fixed width.
package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"unique"
	"unsafe"
)

// ErrMalformed is the error of a Codec whose input ended early or did not end.
var ErrMalformed = errors.New("malformed encoding")

// Codec writes or reads a sequence of values. After an error, reading yields zeros.
type Codec struct {
	buffer  []byte // what has been written, or what is left to read
	reading bool
	failed  bool
	stream  *stream // if it is set, it takes the buffer whenever that has grown long
}

// Encode appends what layout describes to dst.
func Encode(dst []byte, layout func(*Codec)) []byte {
	c := Codec{buffer: dst}
	layout(&c)
	return c.buffer
}

// Decode reads what layout describes from data, which must hold exactly that.
func Decode(data []byte, layout func(*Codec)) error {
	c := Codec{buffer: data, reading: true}
	layout(&c)
	if c.failed || len(c.buffer) != 0 {
		return ErrMalformed
	}
	return nil
}

// Reading reports whether c fills in the values that it is given.
func (c *Codec) Reading() bool { return c.reading }

func (c *Codec) fail() { c.buffer, c.failed = nil, true }

// Require makes the input malformed unless what has been read is sound.
// It reports whether c is reading and all is well so far.
func (c *Codec) Require(sound bool) bool {
	if c.reading && !sound {
		c.fail()
	}
	return c.reading && !c.failed
}

func (c *Codec) take(n int) []byte {
	if n > len(c.buffer) {
		c.fail()
		return make([]byte, n)
	}
	taken := c.buffer[:n:n]
	c.buffer = c.buffer[n:]
	return taken
}

// Integer is what Int takes.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Int codes an integer in as few bytes as it needs.
func Int[N Integer](c *Codec, n *N) {
	if !c.reading {
		c.buffer = binary.AppendVarint(c.buffer, int64(*n))
		return
	}
	if len(c.buffer) > 0 && c.buffer[0] < 0x80 { // Most are small.
		*n, c.buffer = N(int64(c.buffer[0]>>1)^-int64(c.buffer[0]&1)), c.buffer[1:]
		return
	}
	value, width := binary.Varint(c.buffer)
	if *n = N(value); width <= 0 {
		c.fail()
		return
	}
	c.buffer = c.buffer[width:]
}

// Delta codes n as its difference from a number that is near it.
func (c *Codec) Delta(n *int64, near int64) {
	difference := *n - near
	if Int(c, &difference); c.reading {
		*n = near + difference
	}
}

// Bool codes a boolean.
func (c *Codec) Bool(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if Int(c, &n); c.reading {
		*b = n != 0
	}
}

// Hash32 codes 32 random bits.
func (c *Codec) Hash32(h *uint32) {
	if c.reading {
		*h = binary.LittleEndian.Uint32(c.take(4))
	} else {
		c.buffer = binary.LittleEndian.AppendUint32(c.buffer, *h)
	}
}

// Hash64 codes 64 random bits.
func (c *Codec) Hash64(h *uint64) {
	if c.reading {
		*h = binary.LittleEndian.Uint64(c.take(8))
	} else {
		c.buffer = binary.LittleEndian.AppendUint64(c.buffer, *h)
	}
}

// Hash128 codes 128 random bits.
func (c *Codec) Hash128(h *[2]uint64) {
	c.Hash64(&h[0])
	c.Hash64(&h[1])
}

// Length codes the length of a collection whose elements take a byte or more each.
// It writes n, or returns the length that it read.
func (c *Codec) Length(n int) int {
	if c.stream != nil && len(c.buffer) >= streamBytes {
		c.buffer = c.stream.write(c.buffer)
	}
	if Int(c, &n); c.reading && (n < 0 || n > len(c.buffer)) {
		c.fail()
		return 0
	}
	return n
}

// Bytes codes a byte slice. One that is read points into the input.
func (c *Codec) Bytes(b *[]byte) {
	if n := c.Length(len(*b)); c.reading {
		*b = c.take(n)
	} else {
		c.buffer = append(c.buffer, *b...)
	}
}

// Encoded writes what Encode has returned for a part of the layout.
func (c *Codec) Encoded(part []byte) { c.buffer = append(c.buffer, part...) }

// Rest returns all that is left to read.
func (c *Codec) Rest() []byte { return c.take(len(c.buffer)) }

// String codes a string. One that is read is a copy.
func (c *Codec) String(s *string) {
	if n := c.Length(len(*s)); c.reading {
		*s = string(c.take(n))
	} else {
		c.buffer = append(c.buffer, *s...)
	}
}

// View is String without the copy: a string that is read is valid only while the input is unchanged.
func (c *Codec) View(s *string) {
	if !c.reading {
		c.String(s)
		return
	}
	b := c.take(c.Length(0))
	*s = unsafe.String(unsafe.SliceData(b), len(b))
}

// Name codes an interned string.
func (c *Codec) Name(name *unique.Handle[string]) {
	var s string
	if !c.reading {
		s = name.Value()
	}
	if c.View(&s); c.reading {
		*name = unique.Make(s)
	}
}

// Slice codes a slice, given the layout of an element.
func Slice[E any](c *Codec, s *[]E, element func(*E, *Codec)) { Limited(c, s, math.MaxInt, element) }

// Limited is Slice for input from outside, where a byte must not be able to claim an element's memory millions of times.
func Limited[E any](c *Codec, s *[]E, limit int, element func(*E, *Codec)) {
	if n := c.Length(len(*s)); c.reading {
		if n > limit {
			c.fail()
			n = 0
		}
		*s = slices.Grow([]E(nil), n)[:n]
	}
	for i := range *s {
		element(&(*s)[i], c)
	}
}

// Ints codes a slice of integers.
func Ints[N Integer](c *Codec, s *[]N) { Slice(c, s, func(n *N, c *Codec) { Int(c, n) }) }

// Map codes a map in order of its keys, so that equal maps give equal bytes.
func Map[K cmp.Ordered, V any](c *Codec, m *map[K]V, pair func(*K, *V)) {
	n := c.Length(len(*m))
	if !c.reading {
		var (
			key   K
			value V
		)
		for _, key = range slices.Sorted(maps.Keys(*m)) {
			value = (*m)[key]
			pair(&key, &value)
		}
		return
	}
	*m = make(map[K]V, n)
	for i := 0; c.Require(len(*m) == i) && i < n; i++ { // No key may come twice.
		var (
			key   K
			value V
		)
		pair(&key, &value)
		(*m)[key] = value
	}
}
