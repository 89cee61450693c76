package protocol

import (
	"math/bits"
	"strconv"
	"strings"
)

// MaxPopped is the most messages that the SDK can pop at once, which it asks for with the field "batch".
const MaxPopped = 1024

// PoppedAt returns the time of the delivery that a handle names. Clients make the handle from a pop's reply,
// as "startOffset popTime invisibleTime reviveQid retryMark brokerName queueId offset".
func PoppedAt(handle string) (int64, error) {
	_, rest, _ := strings.Cut(handle, " ")
	word, _, _ := strings.Cut(rest, " ")
	at, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		return 0, Errorf(BadParameter, "%.100q is not the handle of a popped message", handle)
	}
	return at, nil
}

// AckBatchBody is the body of AckBatch.
type AckBatchBody struct {
	Acks []BatchedAck `json:"acks"`
}

// BatchedAck acknowledges some of the messages of one pop.
type BatchedAck struct {
	Group    string `json:"c"`
	Topic    string `json:"t"`
	QueueID  int32  `json:"q"`
	PoppedAt int64  `json:"pt"`
	First    int64  `json:"so"`
	Bits     []byte `json:"b"` // little-endian, counting from First
}

// Offsets returns up to limit of the offsets that are acknowledged.
func (a BatchedAck) Offsets(limit int) (offsets []int64) {
	for i, b := range a.Bits {
		for ; b != 0 && len(offsets) < limit; b &= b - 1 {
			offsets = append(offsets, a.First+int64(8*i+bits.TrailingZeros8(b)))
		}
	}
	return offsets
}
