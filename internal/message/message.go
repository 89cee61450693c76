// Package message holds a message as RocketMQ's clients see it: its wire encoding, its
// properties, batches and ids.
//
// The wire encoding, with integers big-endian and hosts as 4 or 16 address bytes and an i32 port:
//
//	i32 size, itself included    i64 born time
//	i32 magic                    born host
//	i32 body CRC                 i64 store time
//	i32 queue id                 store host
//	i32 user flag                i32 reconsume times
//	i64 queue offset             i64 position of the half message
//	i64 position                 i32 length + body
//	i32 system flags             u8 length + topic, i16 length + properties
package message

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net/netip"
)

// Limits that the wire encoding sets.
const (
	MaxTopicBytes      = 127
	MaxPropertiesBytes = 32767
)

const magic = 0xDAA320A7

// SysFlag holds the flags that clients and brokers set, as opposed to the user's own.
type SysFlag int32

// The bits of SysFlag.
const (
	Compressed SysFlag = 0x1
	MultiTag   SysFlag = 0x2
	Prepared   SysFlag = 0x4
	Committed  SysFlag = 0x8
	CodecMask  SysFlag = 0x700

	bornHostV6  SysFlag = 0x10
	storeHostV6 SysFlag = 0x20
)

// Message is one message. Times are milliseconds since the epoch.
type Message struct {
	// Set by the producer.
	Topic      string
	QueueID    int32
	Flag       int32
	SysFlag    SysFlag
	BornAt     int64
	Reconsumes int32
	Properties Properties
	Body       []byte

	// Set when the message is accepted.
	BodyCRC  uint32
	BornHost netip.AddrPort
	StoredAt int64

	// Set when the message is served.
	QueueOffset  int64
	Position     int64 // the client's handle on the message
	HalfPosition int64
	StoreHost    netip.AddrPort
}

// BodyCRC returns the checksum that clients expect of a body.
func BodyCRC(body []byte) uint32 { return crc32.ChecksumIEEE(body) & 0x7FFFFFFF }

// Append appends m's wire encoding.
func (m *Message) Append(dst []byte) []byte {
	flags := m.SysFlag &^ (bornHostV6 | storeHostV6)
	if m.BornHost.Addr().Is6() {
		flags |= bornHostV6
	}
	if m.StoreHost.Addr().Is6() {
		flags |= storeHostV6
	}

	be, start := binary.BigEndian, len(dst)
	dst = be.AppendUint32(dst, 0)
	dst = be.AppendUint32(dst, magic)
	dst = be.AppendUint32(dst, m.BodyCRC)
	dst = be.AppendUint32(dst, uint32(m.QueueID))
	dst = be.AppendUint32(dst, uint32(m.Flag))
	dst = be.AppendUint64(dst, uint64(m.QueueOffset))
	dst = be.AppendUint64(dst, uint64(m.Position))
	dst = be.AppendUint32(dst, uint32(flags))
	dst = be.AppendUint64(dst, uint64(m.BornAt))
	dst = appendHost(dst, m.BornHost)
	dst = be.AppendUint64(dst, uint64(m.StoredAt))
	dst = appendHost(dst, m.StoreHost)
	dst = be.AppendUint32(dst, uint32(m.Reconsumes))
	dst = be.AppendUint64(dst, uint64(m.HalfPosition))
	dst = append(be.AppendUint32(dst, uint32(len(m.Body))), m.Body...)
	dst = append(append(dst, byte(len(m.Topic))), m.Topic...)
	dst = append(be.AppendUint16(dst, uint16(len(m.Properties))), m.Properties...)
	be.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

func appendHost(dst []byte, host netip.AddrPort) []byte {
	if !host.Addr().IsValid() {
		dst = append(dst, 0, 0, 0, 0)
	}
	dst, _ = host.Addr().WithZone("").AppendBinary(dst) // It cannot fail.
	return binary.BigEndian.AppendUint32(dst, uint32(host.Port()))
}

// ErrMalformed marks bytes that are not the encoding of a message or a batch.
var ErrMalformed = errors.New("malformed message encoding")

// Decode reads the first message of data into m and returns the rest. m.Body points into data.
func (m *Message) Decode(data []byte) (rest []byte, err error) {
	r := reader{data: data}
	size, gotMagic := r.uint32(), r.uint32()
	m.BodyCRC = r.uint32()
	m.QueueID = int32(r.uint32())
	m.Flag = int32(r.uint32())
	m.QueueOffset = int64(r.uint64())
	m.Position = int64(r.uint64())
	flags := SysFlag(r.uint32())
	m.SysFlag = flags &^ (bornHostV6 | storeHostV6)
	m.BornAt = int64(r.uint64())
	m.BornHost = r.host(flags&bornHostV6 != 0)
	m.StoredAt = int64(r.uint64())
	m.StoreHost = r.host(flags&storeHostV6 != 0)
	m.Reconsumes = int32(r.uint32())
	m.HalfPosition = int64(r.uint64())
	m.Body = r.bytes(int64(r.uint32()))
	if topic := r.bytes(int64(r.uint8())); string(topic) != m.Topic { // Mostly it is that of the message before.
		m.Topic = string(topic)
	}
	m.Properties = Properties(r.bytes(int64(r.uint16())))
	if r.short || gotMagic != magic || int64(size) != int64(len(data)-len(r.data)) {
		return nil, ErrMalformed
	}
	return r.data, nil
}

// Count returns how many messages data has, going by their sizes.
func Count(data []byte) (n int) {
	for ; len(data) >= 4; n++ {
		data = data[min(uint64(max(binary.BigEndian.Uint32(data), 4)), uint64(len(data))):]
	}
	return n
}
