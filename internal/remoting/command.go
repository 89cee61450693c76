// Package remoting speaks RocketMQ's remoting protocol: frames, the two header
// encodings, and connections on which either end sends requests.
//
// A frame, with integers big-endian:
//
//	i32  length of all that follows
//	u8   header encoding: 0 JSON, 1 binary
//	u24  header length
//	     header
//	     body
//
// There is no handshake. A reply repeats its request's Opaque and may overtake
// other replies. What the codes and fields mean is package protocol's business.
package remoting

import "strconv"

// MaxFrameBytes is the longest frame that is read. Java clients have the same limit.
const MaxFrameBytes = 16 << 20

// Version is what EscrowMQ puts in every header it writes: the ordinal of RocketMQ 5.5.1.
const Version = 515

// stockGoVersion is what every release of rocketmq-client-go calls itself.
const stockGoVersion = 317

// moreCodecsVersion is the ordinal of RocketMQ 4.9.4, which brought LZ4 and zstd.
const moreCodecsVersion = 401

// Encoding is the form of a frame's header.
type Encoding uint8

// The header encodings. Every stock client reads both.
const (
	JSON   Encoding = 0
	Binary Encoding = 1
)

// Flags tell requests, one-way requests and replies apart.
type Flags int32

// The bits of Flags.
const (
	FlagReply  Flags = 1
	FlagOneWay Flags = 2
)

// Command is a request or a reply.
type Command struct {
	Code     int32 // what is asked, or in a reply the result
	Encoding Encoding
	Language Language
	Version  int32
	Opaque   int32 // matches a reply to its request
	Flags    Flags
	Remark   string // error text that clients show to people
	Fields   Fields
	Body     []byte
}

// NewRequest returns a request in EscrowMQ's own language and version.
func NewRequest(code int32, body []byte, fields ...Field) *Command {
	return &Command{Code: code, Language: Go, Version: Version, Fields: fields, Body: body}
}

// IsReply reports whether c answers a request.
func (c *Command) IsReply() bool { return c.Flags&FlagReply != 0 }

// IsOneWay reports whether c's sender said that it wants no reply.
func (c *Command) IsOneWay() bool { return c.Flags&FlagOneWay != 0 }

// Dialect tells client libraries apart.
type Dialect struct {
	Language Language
	Version  int32
}

// Dialect returns that of c's sender.
func (c *Command) Dialect() Dialect { return Dialect{Language: c.Language, Version: c.Version} }

// FromStockGo reports whether rocketmq-client-go sent c.
func (c *Command) FromStockGo() bool { return c.Dialect() == Dialect{Go, stockGoVersion} }

// ReadsOnlyZlib reports whether a client would hand an LZ4 or zstd body to its application still compressed.
func (d Dialect) ReadsOnlyZlib() bool { return d.Version < moreCodecsVersion }

// Size returns how many bytes of text and body c has.
func (c *Command) Size() int {
	bytes := len(c.Remark) + len(c.Body)
	for i := range c.Fields {
		bytes += len(c.Fields[i].Key) + len(c.Fields[i].Value)
	}
	return bytes
}

// Clone returns a copy of c that shares no memory with a Reader's buffer.
func (c *Command) Clone() *Command {
	clone := *c
	clone.Fields = append(Fields(nil), c.Fields...)
	clone.Body = append([]byte(nil), c.Body...)
	return &clone
}

// Field is one of a header's "extFields". On the wire every value is text.
type Field struct {
	Key, Value string
}

// Text returns a field that holds s.
func Text(key, s string) Field { return Field{Key: key, Value: s} }

// Int returns a field that holds n in decimal.
func Int[N ~int | ~int32 | ~int64](key string, n N) Field {
	return Field{Key: key, Value: strconv.FormatInt(int64(n), 10)}
}

// Fields are a header's fields in wire order. There are too few for a map to pay.
type Fields []Field

// Get returns the value under key, or "".
func (f Fields) Get(key string) string {
	for i := range f {
		if f[i].Key == key {
			return f[i].Value
		}
	}
	return ""
}
