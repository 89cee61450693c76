package protocol

import (
	"encoding/json"
	"strconv"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Header reads typed values from a command's fields. It remembers the first field that
// is missing or malformed, so that a caller reads them all and then checks Err once.
type Header struct {
	fields remoting.Fields
	err    error
}

// ReadHeader returns a Header over c's fields.
func ReadHeader(c *remoting.Command) Header { return Header{fields: c.Fields} }

// Err returns a BadParameter error that names the first bad field, or nil.
func (h *Header) Err() error { return h.err }

// Text returns a field that must be there.
func (h *Header) Text(key string) string {
	value := h.fields.Get(key)
	if value == "" && h.err == nil {
		h.err = Errorf(BadParameter, "the request lacks the field %q", key)
	}
	return value
}

// OptionalText returns a field, or "".
func (h *Header) OptionalText(key string) string { return h.fields.Get(key) }

// Bool returns whether a field is "true".
func (h *Header) Bool(key string) bool { return h.fields.Get(key) == "true" }

// Int64 returns a number that must be there.
func (h *Header) Int64(key string) int64 { return h.number(key, h.Text(key), 64, 0) }

// Int32 returns a number that must be there.
func (h *Header) Int32(key string) int32 { return int32(h.number(key, h.Text(key), 32, 0)) }

// Int64Or returns a number, or absent if the field is not there.
func (h *Header) Int64Or(key string, absent int64) int64 {
	return h.number(key, h.fields.Get(key), 64, absent)
}

// Int32Or returns a number, or absent if the field is not there.
func (h *Header) Int32Or(key string, absent int32) int32 {
	return int32(h.number(key, h.fields.Get(key), 32, int64(absent)))
}

func (h *Header) number(key, value string, bits int, absent int64) int64 {
	if value == "" {
		return absent
	}
	n, err := strconv.ParseInt(value, 10, bits)
	if err != nil && h.err == nil {
		h.err = Errorf(BadParameter, "the field %q is %.40q, which is not a %d-bit integer", key, value, bits)
	}
	return n
}

// DecodeBody reads c's JSON body into v.
func DecodeBody(c *remoting.Command, v any) error {
	if err := json.Unmarshal(c.Body, v); err != nil {
		return Errorf(BadParameter, "the body is not the JSON expected: %v", err)
	}
	return nil
}

// EncodeBody returns one of this package's bodies as compact JSON.
func EncodeBody(v any) []byte {
	body, err := json.Marshal(v)
	if err != nil {
		panic(err) // Bodies are plain data, so this is a mistake in the program.
	}
	return body
}
