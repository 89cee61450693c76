package message

import (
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
