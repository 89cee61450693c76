package broker

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/txn"
)

const defaultRegion = "DefaultRegion"

var errHalfInBatch = protocol.Errorf(protocol.IllegalMessage, "a half message cannot be sent in a batch")

// deliveryMarks are the properties that only a broker sets.
var deliveryMarks = []string{message.PropertyCluster, message.PropertyRegion, message.PropertyTraceOn, message.PropertyPopHandle}

// stampFor returns the properties that clients expect a broker to add to every message.
func stampFor(cluster string) message.Properties {
	return message.Properties("").
		With(message.PropertyCluster, cluster).
		With(message.PropertyRegion, defaultRegion).
		With(message.PropertyTraceOn, "true")
}

// traits are the properties that bear on how a message is stored, found in one pass.
type traits struct {
	tag, id       string
	half          bool
	producerGroup string
	immunity      string
	// delivered means that a consumer got this message from a broker and is passing it on,
	// with properties that its producer never set.
	delivered bool
}

func traitsOf(properties message.Properties) (t traits) {
	for name, value := range properties.All() {
		switch name {
		case message.PropertyTag:
			t.tag = value
		case message.PropertyID:
			t.id = value
		case message.PropertyHalf:
			t.half, _ = strconv.ParseBool(strings.ToLower(value))
		case message.PropertyProducerGroup:
			t.producerGroup = value
		case message.PropertyCheckImmunity:
			t.immunity = value
		default:
			t.delivered = t.delivered || slices.Contains(deliveryMarks, name)
		}
	}
	return t
}

// draftMessage appends the record of one message to the draft, and returns the message's id.
func (b *Broker) draftMessage(d *draft, m *message.Message) (id string, err error) {
	t, r := traitsOf(m.Properties), &d.record
	*r = record.Message{Message: *m, TagHash: message.TagHash(t.tag)}
	r.SysFlag &= message.Compressed | message.MultiTag | message.CodecMask
	r.BodyCRC = message.BodyCRC(r.Body)

	if t.delivered {
		r.Properties = r.Properties.Without(deliveryMarks...)
	}
	isHalf := t.half || m.SysFlag&message.Prepared != 0
	// A committed message that a consumer passes on still says that it is a half, and stock producers
	// take it at its word. Only a transactional producer would decide it, and that one puts its own group there.
	if isHalf && t.delivered && t.producerGroup != d.send.Group {
		r.Properties, isHalf = r.Properties.Without(message.PropertyHalf, message.PropertyProducerGroup), false
	}
	if t.id == "" && !d.send.IsBatch { // In a batch, clients take the offset id for the id.
		t.id = fmt.Sprintf("%016X%016X", rand.Uint64(), rand.Uint64())
		r.Properties = r.Properties.With(message.PropertyID, t.id)
	}
	if isHalf {
		if err := b.makeHalf(r, &d.send, t); err != nil {
			return "", err
		}
	}

	if r.Properties = r.Properties.Join(b.stamp); len(r.Properties) > message.MaxPropertiesBytes {
		return "", protocol.Errorf(protocol.IllegalMessage, "the properties have %d bytes with the broker's own, and the limit is %d",
			len(r.Properties), message.MaxPropertiesBytes)
	}
	d.encoded = record.Append(d.encoded, r)
	return t.id, nil
}

func (b *Broker) makeHalf(r *record.Message, send *protocol.SendRequest, t traits) error {
	if send.IsBatch {
		return errHalfInBatch
	}
	group := cmp.Or(t.producerGroup, send.Group)
	if !t.half || t.producerGroup == "" { // Clients need both to answer a check.
		r.Properties = r.Properties.With(message.PropertyHalf, "true").With(message.PropertyProducerGroup, group)
	}
	// The wait counts from now, since a producer's clock may be far off.
	wait := b.config.CheckAfter
	if t.immunity != "" {
		if seconds, err := strconv.ParseInt(t.immunity, 10, 32); err == nil && seconds >= 0 {
			wait = time.Duration(seconds) * time.Second
		}
	}
	r.Half = record.Half{
		Group: group, Identity: txn.Identity(group, t.id), Fingerprint: txn.Fingerprint(&r.Message),
		CheckAt: r.StoredAt + wait.Milliseconds(),
	}
	return protocol.CheckProducerGroup(group)
}
