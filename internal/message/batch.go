package message

import (
	"encoding/binary"
	"fmt"
)

// BatchEntry is one message in the body of a batch send; the request's header has the rest.
//
//	i32 size, i32 magic (0), i32 CRC (0), i32 user flag
//	i32 length + body, i16 length + properties
type BatchEntry struct {
	Flag       int32
	Body       []byte
	Properties Properties
}

// Append appends e's encoding.
func (e *BatchEntry) Append(dst []byte) []byte {
	const overheadBytes = 22
	be := binary.BigEndian
	dst = be.AppendUint32(dst, uint32(overheadBytes+len(e.Body)+len(e.Properties)))
	dst = be.AppendUint64(dst, 0)
	dst = be.AppendUint32(dst, uint32(e.Flag))
	dst = append(be.AppendUint32(dst, uint32(len(e.Body))), e.Body...)
	return append(be.AppendUint16(dst, uint16(len(e.Properties))), e.Properties...)
}

// DecodeBatch splits the body of a batch send. The entries' bodies point into it.
func DecodeBatch(body []byte) ([]BatchEntry, error) {
	var entries []BatchEntry
	for r := (reader{data: body}); len(r.data) > 0; {
		r.bytes(12) // The lengths below make the size redundant.
		entries = append(entries, BatchEntry{
			Flag:       int32(r.uint32()),
			Body:       r.bytes(int64(r.uint32())),
			Properties: Properties(r.bytes(int64(r.uint16()))),
		})
		if r.short {
			return nil, fmt.Errorf("%w: message %d of the batch ends early", ErrMalformed, len(entries))
		}
	}
	return entries, nil
}
