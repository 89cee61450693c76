// Package record defines what the CommitLog holds: every change that must last is a record.
//
// A record, with its header little-endian:
//
//	u32 checksum of all that follows
//	u32 size, header included
//	u8  type
//	    fields, in package codec's encoding and the order of the type's code method
//
// Replay gives out queue offsets again, so what a type means never changes.
// New behaviour is a new type.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/codec"
)

const (
	// HeaderBytes is the size of a record's header.
	HeaderBytes = 9
	// MaxBytes is more than any message's record takes, since it arrived in one frame.
	MaxBytes = 17 << 20
)

// Type tells records apart.
type Type uint8

// The types of record.
const (
	TypeMessage Type = iota + 1
	TypeDecision
	TypePark
	TypeTopic
	TypeOffsets
	TypeSubscriptions
	TypeFire
	TypeCancel
	TypeUnshelve
	TypeCarry
	TypeTrim
	TypeRelease
	TypeGroupSettings
	TypeTopicExpiry
	TypeDrain
	TypePop
	TypeAck
	TypeHide
	TypeLease
	TypeReset
	TypeConsumeMode
	TypeDeleteGroup
	TypeDeleteTopic
	TypeSequence
)

// Record is the decoded form of one of the types.
type Record interface {
	Type() Type
	code(*codec.Codec)
}

// Append appends r's encoding.
func Append(dst []byte, r Record) []byte {
	start := len(dst)
	dst = codec.Encode(append(dst, make([]byte, HeaderBytes)...), r.code)
	raw := dst[start:]
	raw[8] = byte(r.Type())
	binary.LittleEndian.PutUint32(raw[4:], uint32(len(raw)))
	binary.LittleEndian.PutUint32(raw, codec.Checksum(0, raw[4:]))
	return dst
}

// Raw is one whole record, encoded.
type Raw []byte

// ErrDamaged means that some bytes are not a whole record with a matching checksum.
var ErrDamaged = errors.New("the record's checksum does not match")

// Size returns the size that the header at the start of data claims.
func Size(data []byte) int { return int(binary.LittleEndian.Uint32(data[4:])) }

// Count returns how many records have been appended to data.
func Count(data []byte) (n int) {
	for ; len(data) > 0; data = data[Size(data):] {
		n++
	}
	return n
}

// Cut splits the first record off data, which must have been checked as a whole.
func Cut(data []byte) (first Raw, rest []byte, err error) {
	if len(data) < HeaderBytes || Size(data) < HeaderBytes || Size(data) > len(data) {
		return nil, nil, codec.ErrMalformed
	}
	return data[:Size(data)], data[Size(data):], nil
}

// Check returns data as a record, or ErrDamaged.
func Check(data []byte) (Raw, error) {
	if len(data) < HeaderBytes || codec.Checksum(0, data[4:]) != binary.LittleEndian.Uint32(data) {
		return nil, ErrDamaged
	}
	return data, nil
}

// Type returns the record's type.
func (raw Raw) Type() Type { return Type(raw[8]) }

// Decode fills in r, which must be of the record's type.
func (raw Raw) Decode(r Record) error {
	if len(raw) < HeaderBytes {
		return codec.ErrMalformed
	}
	if raw.Type() != r.Type() {
		return fmt.Errorf("the record is of type %d, not %d", raw.Type(), r.Type())
	}
	return codec.Decode(raw[HeaderBytes:], r.code)
}

var constructors = map[Type]func() Record{
	TypeMessage:       func() Record { return new(Message) },
	TypeDecision:      func() Record { return new(Decision) },
	TypePark:          func() Record { return new(Park) },
	TypeTopic:         func() Record { return new(Topic) },
	TypeOffsets:       func() Record { return new(Offsets) },
	TypeSubscriptions: func() Record { return new(Subscriptions) },
	TypeFire:          func() Record { return new(Fire) },
	TypeCancel:        func() Record { return new(Cancel) },
	TypeUnshelve:      func() Record { return new(Unshelve) },
	TypeCarry:         func() Record { return new(Carry) },
	TypeTrim:          func() Record { return new(Trim) },
	TypeRelease:       func() Record { return new(Release) },
	TypeGroupSettings: func() Record { return new(GroupSettings) },
	TypeDrain:         func() Record { return new(Drain) },
	TypeTopicExpiry:   func() Record { return new(TopicExpiry) },
	TypePop:           func() Record { return new(Pop) },
	TypeAck:           func() Record { return new(Ack) },
	TypeHide:          func() Record { return new(Hide) },
	TypeLease:         func() Record { return new(Lease) },
	TypeReset:         func() Record { return new(Reset) },
	TypeConsumeMode:   func() Record { return new(ConsumeMode) },
	TypeDeleteGroup:   func() Record { return new(DeleteGroup) },
	TypeDeleteTopic:   func() Record { return new(DeleteTopic) },
	TypeSequence:      func() Record { return new(Sequence) },
}

// New returns an empty record of a type.
func New(t Type) (Record, error) {
	if construct := constructors[t]; construct != nil {
		return construct(), nil
	}
	return nil, fmt.Errorf("its type is %d, which this escrowmq does not know", t)
}
