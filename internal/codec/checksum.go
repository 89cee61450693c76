package codec

import (
	"encoding/binary"
	"hash/crc32"
)

// ChecksumBytes is the size of a checksum.
const ChecksumBytes = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of data, continued from seed. A seed ties data to its place:
// the same bytes fail the check anywhere else.
func Checksum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoli, data) }

// AppendChecksum appends the checksum of dst[start:].
func AppendChecksum(dst []byte, start int, seed uint32) []byte {
	return binary.LittleEndian.AppendUint32(dst, Checksum(seed, dst[start:]))
}

// CutChecksum is the reverse of AppendChecksum: it returns what precedes the checksum,
// and whether the two agree.
func CutChecksum(block []byte, seed uint32) (data []byte, ok bool) {
	end := len(block) - ChecksumBytes
	if end <= 0 {
		return nil, false
	}
	return block[:end], Checksum(seed, block[:end]) == binary.LittleEndian.Uint32(block[end:])
}
