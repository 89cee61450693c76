package bench

import (
	"crypto/rand"
	"strconv"
)

// SampleProperty names the user property that every sample has.
const SampleProperty = "region"

var sampleTags = [...]string{"tag0", "tag1", "tag2", "tag3", "tag4", "tag5", "tag6", "tag7", "tag8", "tag9"}

// Sample is the number of a message, from which its tag, key and property follow.
// Tags and property values each come in ten kinds, so that a filter can pick a tenth.
type Sample uint64

// Tag returns the message's tag.
func (s Sample) Tag() string { return sampleTags[s%Sample(len(sampleTags))] }

// AppendKey appends the message's key, which no other sample has.
func (s Sample) AppendKey(dst []byte) []byte {
	return strconv.AppendUint(append(dst, "order-"...), uint64(s), 10)
}

// Property returns the value of SampleProperty.
func (s Sample) Property() string { return strconv.Itoa(int(s % 10)) }

// NewBody returns a body of the topic's size. It is random, so that compression gains nothing.
func (t *Topic) NewBody() []byte {
	body := make([]byte, t.BodyBytes)
	_, _ = rand.Read(body) // It never fails.
	return body
}
