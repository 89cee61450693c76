package record

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"unsafe"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/message"
)

// Message stores a message, less what is filled in when it is served.
// Once decoded, its body and its strings point into the record's bytes.
type Message struct {
	message.Message
	TagHash    uint32
	Due        int64 // it stays out of its queue until then; 0 for no delay
	ExpiresAt  int64 // a group that reaches it later gets it as a dead letter; 0 for never
	Dedup      Dedup
	Half       Half
	Redelivery Redelivery
}

// Dedup drops a message that has the key of a recent one. The zero Dedup does not.
type Dedup struct {
	WindowMillis int64 // how long this message's key counts
	Key          [2]uint64
}

// Code is d's layout, in records and checkpoints alike.
func (d *Dedup) Code(c *codec.Codec) {
	if codec.Int(c, &d.WindowMillis); d.WindowMillis == 0 {
		*d = Dedup{}
		return
	}
	c.Hash128(&d.Key)
}

// Half makes a message wait for a transaction's outcome. The zero Half does not.
type Half struct {
	Group string // the producer group that is asked about it
	// Identity is a hash of the group and the message id, which a decision must repeat.
	Identity uint64
	// Fingerprint is a hash of the group, topic, id and content, by which a retry is known.
	Fingerprint [2]uint64
	CheckAt     int64 // when to ask, if no decision has come
	// IsCancellation means that its commit delivers nothing, and cancels those of Timers that are still pending.
	IsCancellation bool
	Timers         []TimerRef
	// Reopens is the id of a half that was committed after its final rollback. This copy of it waits for an
	// operator, and no producer is asked about it. Only the first such copy counts.
	Reopens int64
}

// IsHalf reports whether m is a half message.
func (m *Message) IsHalf() bool { return m.Half.Group != "" }

// FirstTopic returns the topic that a message was sent to, even if m is a copy of it in another.
func (m *Message) FirstTopic() string {
	if m.Redelivery.Group == "" {
		return m.Topic
	}
	return cmp.Or(m.Properties.Get(message.PropertyRetryTopic), m.Topic)
}

// Head returns a copy of m that has no body, and points into no record.
func (m *Message) Head() (head Message) {
	bodiless := *m
	bodiless.Body = nil
	_ = codec.Decode(codec.Encode(nil, bodiless.code), head.code) // It has just been encoded.
	return head
}

// Type implements Record.
func (*Message) Type() Type { return TypeMessage }

func (m *Message) code(c *codec.Codec) {
	var checksum uint32 // of the properties alone, for PropertiesIn
	if !c.Reading() {
		checksum = codec.Checksum(0, unsafe.Slice(unsafe.StringData(string(m.Properties)), len(m.Properties)))
	}
	c.Hash32(&checksum)
	c.View((*string)(&m.Properties))
	c.View(&m.Topic)
	codec.Int(c, &m.QueueID)
	codec.Int(c, &m.Flag)
	codec.Int(c, &m.SysFlag)
	codec.Int(c, &m.Reconsumes)
	codec.Int(c, &m.BornAt)
	codec.Int(c, &m.StoredAt)
	codeHost(c, &m.BornHost)
	c.Hash32(&m.TagHash)
	c.Hash32(&m.BodyCRC)
	codec.Int(c, &m.Due)
	codec.Int(c, &m.ExpiresAt)
	m.Dedup.Code(c)
	m.Half.code(c)
	m.Redelivery.code(c)
	c.Bytes(&m.Body)
}

// PropertiesIn returns a message's properties from just the first bytes of its record, which they point
// into, and how many bytes that takes. It fails if those are too few, or if the properties are damaged.
func PropertiesIn(head []byte) (properties message.Properties, needed int, ok bool) {
	const start = HeaderBytes + codec.ChecksumBytes
	length, width := binary.Varint(head[min(start, len(head)):])
	if needed = start + width + int(length); width <= 0 || length < 0 || length > message.MaxPropertiesBytes {
		return "", 0, false
	}
	if needed > len(head) || codec.Checksum(0, head[start+width:needed]) != binary.LittleEndian.Uint32(head[HeaderBytes:]) {
		return "", needed, false
	}
	return message.Properties(unsafe.String(unsafe.SliceData(head[start+width:]), length)), needed, true
}

func (h *Half) code(c *codec.Codec) {
	if c.View(&h.Group); h.Group == "" {
		*h = Half{}
		return
	}
	c.Hash64(&h.Identity)
	c.Hash128(&h.Fingerprint)
	codec.Int(c, &h.CheckAt)
	c.Bool(&h.IsCancellation)
	CodeTimers(&h.Timers, c)
	codec.Int(c, &h.Reopens)
}

// codeHost codes 4 or 16 bytes of address, and a port.
func codeHost(c *codec.Codec, host *netip.AddrPort) {
	var (
		address []byte
		port    uint16
	)
	if !c.Reading() {
		address, port = host.Addr().AsSlice(), host.Port()
	}
	c.Bytes(&address)
	if codec.Int(c, &port); c.Reading() {
		parsed, _ := netip.AddrFromSlice(address)
		*host = netip.AddrPortFrom(parsed, port)
	}
}
