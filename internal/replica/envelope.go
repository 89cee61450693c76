package replica

import (
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/escrowmq/escrowmq/internal/codec"
)

// Envelope is what one replica sends another. With neither a message nor a notice, it just shows that its sender is there.
type Envelope struct {
	Group   string
	Epoch   int64
	Version uint64 // of the sender's membership
	From    Member
	To      uint64
	Notice  Notice
	Message *raftpb.Message
}

// Notice is a master's word on the replica that it is sent to.
type Notice uint8

// The notices.
const (
	NoNotice Notice = iota
	NotAMember
	TooFarBehind // its Message has the index and term of the last entry that the master no longer has
)

func (e *Envelope) code(c *codec.Codec) {
	c.String(&e.Group)
	codec.Int(c, &e.Epoch)
	codec.Int(c, &e.Version)
	codec.Int(c, &e.From.ID)
	codec.Int(c, &e.From.BrokerID)
	c.String(&e.From.Address)
	c.String(&e.From.PeerAddress)
	codec.Int(c, &e.To)
	codec.Int(c, &e.Notice)
}

// Encode returns e as it travels: a counted header, and then any message.
func (e *Envelope) Encode() ([]byte, error) {
	header := codec.Encode(nil, e.code)
	return proto.MarshalOptions{}.MarshalAppend(codec.Encode(nil, func(c *codec.Codec) { c.Bytes(&header) }), e.Message)
}

// maxMessageDepth is twice as deep as Raft nests anything. Its schema allows messages within messages without end.
const maxMessageDepth = 8

// DecodeEnvelope is the reverse of Encode.
func DecodeEnvelope(data []byte) (e Envelope, err error) {
	var header, message []byte
	err = codec.Decode(data, func(c *codec.Codec) {
		c.Bytes(&header)
		message = c.Rest()
	})
	if err == nil {
		err = codec.Decode(header, e.code)
	}
	if err == nil && len(message) > 0 {
		e.Message = new(raftpb.Message)
		err = proto.UnmarshalOptions{RecursionLimit: maxMessageDepth}.Unmarshal(message, e.Message)
	}
	return e, err
}
