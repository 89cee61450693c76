package protocol

import (
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// The SDK's requests each carry many operations. Their bodies are in package codec's encoding.

// Packed is such a body.
type Packed interface {
	Code(*codec.Codec)
}

// Pack returns a body's encoding.
func Pack(dst []byte, body Packed) []byte { return codec.Encode(dst, body.Code) }

// Unpack reads c's body. Its byte slices, and the strings that say so, point into that.
func Unpack(c *remoting.Command, body Packed) error {
	if err := codec.Decode(c.Body, body.Code); err != nil {
		return Errorf(BadParameter, "the body is not what code %d takes: %v", c.Code, err)
	}
	return nil
}

// MaxPacked is the most operations that one request may carry.
const MaxPacked = 4096

// Stream names a series of publications, of which a producer has one in flight at a time.
type Stream = [2]uint64

// Publication is the body of Publish. One that repeats its stream's last number gets the same results and stores nothing.
type Publication struct {
	Group  string
	Stream Stream
	Number int64 // ascending within the stream
	BornAt int64
	// Messages have only their topic, queue, system flags, properties and body. The strings are views.
	Messages []message.Message
}

// Code implements Packed.
func (p *Publication) Code(c *codec.Codec) {
	c.String(&p.Group)
	c.Hash128(&p.Stream)
	codec.Int(c, &p.Number)
	codec.Int(c, &p.BornAt)
	codec.Limited(c, &p.Messages, MaxPacked, func(m *message.Message, c *codec.Codec) {
		c.View(&m.Topic)
		codec.Int(c, &m.QueueID)
		codec.Int(c, &m.SysFlag)
		c.View((*string)(&m.Properties))
		c.Bytes(&m.Body)
	})
}

// Decisions is the body of Decide.
type Decisions struct {
	Group     string
	Decisions []Decision
}

// Decision is what EndTransaction says of one half.
type Decision struct {
	Position     int64
	MessageID    string
	Verdict      int32
	AnswersCheck bool
}

// Code implements Packed.
func (d *Decisions) Code(c *codec.Codec) {
	c.String(&d.Group)
	codec.Limited(c, &d.Decisions, MaxPacked, func(d *Decision, c *codec.Codec) {
		codec.Int(c, &d.Position)
		c.View(&d.MessageID)
		codec.Int(c, &d.Verdict)
		c.Bool(&d.AnswersCheck)
	})
}

// Action is what a consumer does with messages that it has popped.
type Action uint8

// The actions.
const (
	Acknowledge Action = iota + 1
	Extend             // keep them invisible for Millis
	Release            // give them back untried
	Fail               // try them again after Millis or, if that is negative, on the broker's schedule
	GiveUp             // make them dead letters
)

// MaxErrorBytes is how much of a handler's error is kept.
const MaxErrorBytes = 256

// Settlements is the body of Settle.
type Settlements struct {
	Group       string
	MaxRetries  int32 // negative if the consumer has no wish
	Settlements []Settlement
}

// Settlement is an action on some messages of one pop.
type Settlement struct {
	Action   Action
	Topic    string
	QueueID  int32
	PoppedAt int64
	Offsets  []int64
	Millis   int64
	Retries  int32  // that came before a failure
	Error    string // of a failure
}

// Code implements Packed.
func (s *Settlements) Code(c *codec.Codec) {
	c.String(&s.Group)
	codec.Int(c, &s.MaxRetries)
	codec.Limited(c, &s.Settlements, MaxPacked, func(s *Settlement, c *codec.Codec) {
		codec.Int(c, &s.Action)
		c.String(&s.Topic)
		codec.Int(c, &s.QueueID)
		codec.Int(c, &s.PoppedAt)
		codec.Limited(c, &s.Offsets, MaxPopped, func(offset *int64, c *codec.Codec) { codec.Int(c, offset) })
		codec.Int(c, &s.Millis)
		codec.Int(c, &s.Retries)
		c.String(&s.Error)
	})
}

// Results is the reply to each of these requests: one result for each operation.
type Results []Result

// Result is a refusal or, for a message, where it was stored.
type Result struct {
	Refusal               *Error
	Position, Offset, Due int64
	QueueID               int32
}

// Code implements Packed.
func (r *Results) Code(c *codec.Codec) {
	codec.Limited(c, (*[]Result)(r), MaxPacked, func(r *Result, c *codec.Codec) {
		refused := r.Refusal != nil
		if c.Bool(&refused); !refused {
			codec.Int(c, &r.Position)
			codec.Int(c, &r.Offset)
			codec.Int(c, &r.Due)
			codec.Int(c, &r.QueueID)
			return
		}
		if c.Reading() {
			r.Refusal = new(Error)
		}
		codec.Int(c, &r.Refusal.Code)
		c.String(&r.Refusal.Remark)
	})
}
