package message

import (
	"encoding/binary"
	"net/netip"
)

// reader walks big-endian fields. Past the end it yields zeros and sets short.
type reader struct {
	data  []byte
	short bool
}

func (r *reader) bytes(n int64) []byte {
	if n > int64(len(r.data)) {
		r.data, r.short = nil, true
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

var zeros [16]byte

func (r *reader) fixed(n int64) []byte {
	if taken := r.bytes(n); taken != nil {
		return taken
	}
	return zeros[:n]
}

func (r *reader) uint8() uint8   { return r.fixed(1)[0] }
func (r *reader) uint16() uint16 { return binary.BigEndian.Uint16(r.fixed(2)) }
func (r *reader) uint32() uint32 { return binary.BigEndian.Uint32(r.fixed(4)) }
func (r *reader) uint64() uint64 { return binary.BigEndian.Uint64(r.fixed(8)) }

func (r *reader) host(v6 bool) netip.AddrPort {
	width := int64(4)
	if v6 {
		width = 16
	}
	address, _ := netip.AddrFromSlice(r.fixed(width))
	return netip.AddrPortFrom(address, uint16(r.uint32()))
}
