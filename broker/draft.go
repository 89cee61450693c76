package broker

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
	"github.com/escrowmq/escrowmq/txn"
)

const (
	defaultRegion = "DefaultRegion"
	// maxPropertiesBytes leaves room for what a retry adds, so that no message is too large to take back.
	maxPropertiesBytes = message.MaxPropertiesBytes - copyPropertiesBytes
)

// draft is the memory in which a send becomes records.
type draft struct {
	account *auth.Account
	from    *session.Session
	send    protocol.SendRequest
	topic   *topic.Topic
	record  record.Message
	encoded []byte
}

// stampFor returns the properties that clients expect a broker to add to every message.
func stampFor(cluster string) message.Properties {
	return message.Properties("").
		With(message.PropertyCluster, cluster).
		With(message.PropertyRegion, defaultRegion).
		With(message.PropertyTraceOn, "true")
}

// draftMessage appends the record of one message to the draft. It gives t an id if it has none.
func (b *Broker) draftMessage(d *draft, m *message.Message, t *traits) error {
	r := &d.record
	*r = record.Message{Message: *m, TagHash: message.TagHash(t.tag)}
	r.SysFlag &= message.Compressed | message.MultiTag | message.CodecMask
	r.BodyCRC = message.BodyCRC(r.Body)

	if t.delivered {
		r.Properties = r.Properties.Without(deliveryMarks...)
		if !protocol.IsGroupTopic(r.Topic) { // It is a new message, and consumers' inboxes must see it as one.
			r.Properties = r.Properties.Without(message.PropertyOriginID)
		}
		if !t.half {
			r.Properties = r.Properties.Without(message.PropertyHalf, message.PropertyProducerGroup)
		}
	}
	if t.id == "" && !d.send.IsBatch { // In a batch, clients take the offset id for the id.
		t.id = fmt.Sprintf("%016X%016X", rand.Uint64(), rand.Uint64())
		r.Properties = r.Properties.With(message.PropertyID, t.id)
	}
	if t.dedupKey != "" {
		// A queue's number stands for the topic, since one that is deleted and made again starts afresh.
		r.Dedup = record.Dedup{Key: dedup.Key(strconv.Itoa(int(d.topic.Queues[0])), t.dedupKey), WindowMillis: b.config.DedupWindow.Milliseconds()}
	}
	if err := b.addHolds(d, t); err != nil {
		return err
	}

	if r.Properties = r.Properties.Join(b.stamp); len(r.Properties) > maxPropertiesBytes {
		return protocol.Errorf(protocol.IllegalMessage, "the properties have %d bytes with the broker's own, and the limit is %d",
			len(r.Properties), maxPropertiesBytes)
	}
	d.encoded = record.Append(d.encoded, r)
	return nil
}

// addHolds fills in what keeps the draft's message from its consumers, for now or in the end.
func (b *Broker) addHolds(d *draft, t *traits) error {
	r := &d.record
	if t.half { // First, since a retry's fingerprint must not include its due time.
		if err := b.makeHalf(r, cmp.Or(t.producerGroup, d.send.Group), t); err != nil {
			return err
		}
	}
	if t.cancelsKey != "" {
		return b.makeCancellation(r, t.cancelsKey)
	}
	if err := b.schedule(r, t.delay); err != nil {
		return err
	}
	if err := b.admitHeld(r); err != nil {
		return err
	}
	expiry, err := wholeNumber(message.PropertyExpiry, t.expiry)
	if err == nil && isBadDelay(expiry) {
		err = protocol.Errorf(protocol.IllegalMessage, "the property %s must be from 0 to a year", message.PropertyExpiry)
	}
	if err != nil {
		return err
	}
	if expiry = cmp.Or(expiry, d.topic.ExpiryMillis); expiry > 0 {
		r.ExpiresAt = max(r.StoredAt, r.Due) + expiry
	}
	if group, isRetry := strings.CutPrefix(r.Topic, protocol.RetryPrefix); isRetry && group != "" && !t.half {
		if err := checkRetry(d.account, r, group); err != nil {
			return err
		}
		return b.admitRetry(r, d.from, group, d.send.MaxRetries)
	}
	return nil
}

func (b *Broker) makeHalf(r *record.Message, group string, t *traits) error {
	if !t.saysHalf || t.producerGroup == "" { // Clients need both to answer a check.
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
