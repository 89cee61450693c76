package message

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
)

const offsetIDBytes = 16

// OffsetID returns the id by which a broker knows a message: the store host, which must be
// IPv4, and the position, as 32 upper-case hex digits. The stock Go client can read no other length.
func OffsetID(storeHost netip.AddrPort, position int64) string {
	const digits = "0123456789ABCDEF"
	raw := binary.BigEndian.AppendUint64(appendHost(make([]byte, 0, offsetIDBytes), storeHost), uint64(position))
	var id [2 * offsetIDBytes]byte
	for i, b := range raw {
		id[2*i], id[2*i+1] = digits[b>>4], digits[b&0xF]
	}
	return string(id[:])
}

// ParseOffsetID is the reverse of OffsetID.
func ParseOffsetID(id string) (storeHost netip.AddrPort, position int64, err error) {
	raw, err := hex.DecodeString(id)
	if err != nil || len(raw) != offsetIDBytes {
		return netip.AddrPort{}, 0, fmt.Errorf("%q is not an offset id, which has 32 hex digits", id)
	}
	r := reader{data: raw}
	return r.host(false), int64(r.uint64()), nil
}

// Identity returns what tells one stored message from every other, through retries, replays and resets. Its id will not
// do, since stock clients give several messages the same. origin is its property of that name, and body is plain.
func Identity(origin string, position, bornAt int64, body []byte) [16]byte {
	if _, first, err := ParseOffsetID(origin); err == nil {
		position = first
	}
	sum := sha256.New() // The time and the body tell apart equal positions in other logs.
	sum.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(position)), uint64(bornAt)))
	sum.Write(body)
	return [16]byte(sum.Sum(nil))
}
