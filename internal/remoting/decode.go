package remoting

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-faster/jx"
)

// maxFields bounds the work that one header can cause. Stock clients send about twenty.
const maxFields = 256

var (
	errShortHeader   = errors.New("it ends early")
	errTooManyFields = fmt.Errorf("it has more than %d fields", maxFields)
)

// headerDecoder decodes headers of both encodings with one allocation each: all of a
// header's keys and values are pieces of a single string.
type headerDecoder struct {
	json jx.Decoder
	text []byte // a JSON header's keys and values, unescaped and back to back
	ends []int  // where each of them ends in text
}

// decode fills in everything of c but its body, reusing the slice c.Fields.
func (d *headerDecoder) decode(c *Command, encoding Encoding, header []byte) error {
	*c = Command{Encoding: encoding, Fields: c.Fields[:0]}
	switch encoding {
	case JSON:
		return d.decodeJSON(c, header)
	case Binary:
		return decodeBinary(c, header)
	default:
		return fmt.Errorf("its encoding is %d, which is neither JSON nor binary", encoding)
	}
}

func (d *headerDecoder) decodeJSON(c *Command, header []byte) error {
	d.json.ResetBytes(header)
	d.text, d.ends = d.text[:0], d.ends[:0]
	err := d.json.ObjBytes(func(_ *jx.Decoder, key []byte) error { return d.decodeMember(c, key) })
	if err != nil {
		return err
	}
	text, start := string(d.text), 0
	for i := 0; i < len(d.ends); i += 2 {
		keyEnd, valueEnd := d.ends[i], d.ends[i+1]
		c.Fields = append(c.Fields, Field{Key: text[start:keyEnd], Value: text[keyEnd:valueEnd]})
		start = valueEnd
	}
	return nil
}

func (d *headerDecoder) decodeMember(c *Command, key []byte) (err error) {
	if d.json.Next() == jx.Null {
		return d.json.Null()
	}
	switch string(key) {
	case "code":
		c.Code, err = d.json.Int32()
	case "language":
		c.Language, err = d.decodeLanguage()
	case "version":
		c.Version, err = d.json.Int32()
	case "opaque":
		c.Opaque, err = d.json.Int32()
	case "flag":
		var flags int32
		flags, err = d.json.Int32()
		c.Flags = Flags(flags)
	case "remark":
		c.Remark, err = d.json.Str()
	case "extFields":
		err = d.json.ObjBytes(func(_ *jx.Decoder, key []byte) error { return d.decodeField(key) })
	default:
		err = d.json.Skip()
	}
	return err
}

func (d *headerDecoder) decodeLanguage() (Language, error) {
	if d.json.Next() == jx.Number {
		number, err := d.json.UInt8()
		return Language(number), err
	}
	name, err := d.json.StrBytes()
	return languageNamed(name), err
}

// decodeField takes a bare number or boolean as its text, which is how the C++ client sends some.
func (d *headerDecoder) decodeField(key []byte) (err error) {
	kind := d.json.Next()
	if kind == jx.Null {
		return d.json.Null()
	}
	if len(d.ends) == 2*maxFields {
		return errTooManyFields
	}
	d.text = append(d.text, key...)
	keyEnd := len(d.text)
	if kind == jx.String {
		d.text, err = d.json.StrAppend(d.text)
	} else {
		d.text, err = d.json.RawAppend(d.text)
	}
	d.ends = append(d.ends, keyEnd, len(d.text))
	return err
}

// decodeBinary reads what appendBinaryHeader writes.
func decodeBinary(c *Command, header []byte) error {
	const fixedBytes = 13
	if len(header) < fixedBytes {
		return errShortHeader
	}
	be := binary.BigEndian
	c.Code = int32(int16(be.Uint16(header)))
	c.Language = Language(header[2])
	c.Version = int32(int16(be.Uint16(header[3:])))
	c.Opaque = int32(be.Uint32(header[5:]))
	c.Flags = Flags(be.Uint32(header[9:]))

	remark, rest, hasRemark := cutCounted(string(header[fixedBytes:]), 4)
	fields, _, hasFields := cutCounted(rest, 4)
	if !hasRemark || !hasFields {
		return errShortHeader
	}
	c.Remark = remark
	for fields != "" {
		key, rest, hasKey := cutCounted(fields, 2)
		value, rest, hasValue := cutCounted(rest, 4)
		if !hasKey || !hasValue {
			return errShortHeader
		}
		if len(c.Fields) == maxFields {
			return errTooManyFields
		}
		c.Fields, fields = append(c.Fields, Field{Key: key, Value: value}), rest
	}
	return nil
}

// cutCounted splits off a string that follows its own big-endian length of width bytes.
func cutCounted(s string, width int) (counted, rest string, ok bool) {
	if len(s) < width {
		return "", "", false
	}
	var n uint64
	for i := range width {
		n = n<<8 | uint64(s[i])
	}
	if s = s[width:]; n > uint64(len(s)) {
		return "", "", false
	}
	return s[:n], s[n:], true
}
