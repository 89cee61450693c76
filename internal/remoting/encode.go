package remoting

import (
	"encoding/binary"
	"math"

	"github.com/go-faster/jx"
)

// prefixBytes is the size of the two words before a frame's header.
const prefixBytes = 8

// AppendFrame appends c as one frame. A code too large for the binary header goes as JSON.
func AppendFrame(dst []byte, c *Command) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, prefixBytes)...)

	encoding := c.Encoding
	if encoding == Binary && c.Code <= math.MaxInt16 {
		dst = appendBinaryHeader(dst, c)
	} else {
		encoding = JSON
		dst = appendJSONHeader(dst, c)
	}
	headerBytes := len(dst) - start - prefixBytes
	dst = append(dst, c.Body...)

	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	binary.BigEndian.PutUint32(dst[start+4:], uint32(encoding)<<24|uint32(headerBytes))
	return dst
}

// appendBinaryHeader writes:
//
//	i16 code, u8 language, i16 version, i32 opaque, i32 flags
//	i32 length + remark
//	i32 length + fields, each: i16 length + key, i32 length + value
func appendBinaryHeader(dst []byte, c *Command) []byte {
	be := binary.BigEndian
	dst = be.AppendUint16(dst, uint16(c.Code))
	dst = append(dst, byte(c.Language))
	dst = be.AppendUint16(dst, uint16(c.Version))
	dst = be.AppendUint32(dst, uint32(c.Opaque))
	dst = be.AppendUint32(dst, uint32(c.Flags))
	dst = append(be.AppendUint32(dst, uint32(len(c.Remark))), c.Remark...)

	dst = be.AppendUint32(dst, 0)
	start := len(dst)
	for _, f := range c.Fields {
		dst = append(be.AppendUint16(dst, uint16(len(f.Key))), f.Key...)
		dst = append(be.AppendUint32(dst, uint32(len(f.Value))), f.Value...)
	}
	be.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendJSONHeader(dst []byte, c *Command) []byte {
	w := jx.Writer{Buf: dst}
	w.RawStr(`{"code":`)
	w.Int32(c.Code)
	w.RawStr(`,"language":`)
	w.Str(c.Language.String())
	w.RawStr(`,"version":`)
	w.Int32(c.Version)
	w.RawStr(`,"opaque":`)
	w.Int32(c.Opaque)
	w.RawStr(`,"flag":`)
	w.Int32(int32(c.Flags))
	if c.Remark != "" {
		w.RawStr(`,"remark":`)
		w.Str(c.Remark)
	}
	w.RawStr(`,"extFields":{`)
	for i, f := range c.Fields {
		if i > 0 {
			w.Comma()
		}
		w.FieldStart(f.Key)
		w.Str(f.Value)
	}
	w.RawStr(`}}`)
	return w.Buf
}
