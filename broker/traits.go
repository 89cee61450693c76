package broker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/escrowmq/escrowmq/internal/message"
)

// deliveryMarks are the properties that only a broker sets.
var deliveryMarks = []string{
	message.PropertyCluster, message.PropertyRegion, message.PropertyTraceOn, message.PropertyPopHandle,
	message.PropertyRealTopic, message.PropertyRealQueueID, message.PropertyDueAt, message.PropertyLastError,
}

// traits are the properties that bear on how a message is stored, found in one pass.
type traits struct {
	tag, id          string
	delay            delay
	cancelsID        string
	cancelsKey       string
	dedupKey, expiry string
	replyTo          string

	half          bool // it is one
	saysHalf      bool // its property says so
	producerGroup string
	immunity      string

	// delivered means that a consumer got this message from a broker and is passing it on,
	// with properties that its producer never set.
	delivered bool
}

// traitsOf returns the traits of a message from a producer in a group.
func traitsOf(m *message.Message, group string) (t traits) {
	for name, value := range m.Properties.All() {
		switch name {
		case message.PropertyTag:
			t.tag = cmp.Or(value, t.tag) // as filters read it
		case message.PropertyID:
			t.id = value
		case message.PropertyDelayLevel:
			t.delay.level = value
		case message.PropertyDelaySeconds:
			t.delay.seconds = value
		case message.PropertyDelayMillis:
			t.delay.millis = value
		case message.PropertyDeliverAt:
			t.delay.at = value
		case message.PropertyCancelsID:
			t.cancelsID = value
		case message.PropertyCancelsKey:
			t.cancelsKey = value
		case message.PropertyDedupKey:
			t.dedupKey = value
		case message.PropertyExpiry:
			t.expiry = value
		case message.PropertyReplyTo:
			t.replyTo = value
		case message.PropertyHalf:
			t.saysHalf, _ = strconv.ParseBool(strings.ToLower(value))
		case message.PropertyProducerGroup:
			t.producerGroup = value
		case message.PropertyCheckImmunity:
			t.immunity = value
		default:
			t.delivered = t.delivered || slices.Contains(deliveryMarks, name)
		}
	}
	// A committed message that a consumer passes on still says that it is a half, and stock producers
	// take it at its word. Only a transactional producer would decide it, and that one puts its own group there.
	passedOn := t.delivered && t.producerGroup != group
	t.half = (t.saysHalf || m.SysFlag&message.Prepared != 0) && !passedOn
	return t
}
