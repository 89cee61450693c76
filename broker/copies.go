package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// A retry, a dead letter and a handoff are each a copy of a message, made for one consumer group.

const (
	defaultMaxRetries = 16
	firstRetryLevel   = 3
	// maxAttemptsKept bounds a copy's history. The oldest attempts are dropped.
	maxAttemptsKept = 100
	reasonGivenUp   = "its consumer asked for no further retry"
	reasonExpired   = "it expired before the group reached it"
	// copyPropertiesBytes is the most that copying adds to a message's properties.
	copyPropertiesBytes = 450
)

// failure is a consumer's failure to consume a message, and what it asks for.
type failure struct {
	client     string
	level      int32          // the delay level; 0 for the group's schedule, and negative for no retry
	maxRetries int32          // negative if it did not say
	delay      *time.Duration // in place of a level
	cause      string
}

// copyDelivery starts a copy of the message that consumers know by position. Only the first copy of a
// delivery for each verdict counts, however often it is handed back or pulled again, until the group is reset.
func (b *Broker) copyDelivery(group string, m *record.Message, position int64, v verdict) *record.Message {
	c := b.newCopy(group, m)
	c.Dedup = record.Dedup{Key: dedup.Key(group, fmt.Sprint(position, v, b.state.Resets(group))), WindowMillis: b.config.DedupWindow.Milliseconds()}
	if m.Topic == protocol.RetryPrefix+group {
		return c
	}
	// What another group's copy says of its own history is not this one's.
	c.Redelivery.Attempts = nil
	origin := cmp.Or(c.Properties.Get(message.PropertyOriginID), message.OffsetID(b.storeHost, position))
	c.Properties = c.Properties.With(message.PropertyOriginID, origin).With(message.PropertyRetryTopic, m.Topic)
	if c.Properties.Get(message.PropertyID) == "" { // Its id was its position, and must not change.
		c.Properties = c.Properties.With(message.PropertyID, origin)
	}
	return c
}

// copyShelved starts the copy that takes the place of a dead letter or a handoff.
func (b *Broker) copyShelved(m *record.Message, id int64) *record.Message {
	c := b.newCopy(m.Redelivery.Group, m)
	c.Redelivery.Replaces = id
	return c
}

func (b *Broker) newCopy(group string, m *record.Message) *record.Message {
	c := &record.Message{
		Message: m.Message, TagHash: m.TagHash, ExpiresAt: m.ExpiresAt,
		Redelivery: record.Redelivery{Group: group, Attempts: slices.Clip(m.Redelivery.Attempts)},
	}
	c.StoredAt, c.SysFlag = b.now().UnixMilli(), c.SysFlag&^message.Committed
	return c
}

// retryOrBury makes c the next retry, or a dead letter if there is to be none.
func (b *Broker) retryOrBury(c *record.Message, f failure) {
	settings, _ := b.state.GroupSettings(c.Redelivery.Group)
	retries := max(0, c.Reconsumes)
	c.Reconsumes = max(retries, retries+1)
	noteAttempt(c, f.client)
	noteError(c, f.cause)

	switch {
	case f.level < 0:
		bury(c, because(reasonGivenUp, f.cause))
	case retries >= maxRetries(settings, f.maxRetries):
		bury(c, because(ranOutOfRetries(c), f.cause))
	case f.level == 0 && len(settings.RetryDelays) > 0:
		f.delay = new(b.retryDelay(settings, retries))
		fallthrough
	case f.delay != nil:
		c.Properties = c.Properties.Without(message.PropertyDelayLevel)
		retry(c, *f.delay)
	default:
		level := int64(f.level)
		if level == 0 {
			level = firstRetryLevel + int64(retries)
		}
		c.Properties = c.Properties.With(message.PropertyDelayLevel, strconv.FormatInt(level, 10))
		retry(c, b.levelDelay(level))
	}
}

// retryDelay returns the wait that a group's schedule, or the default one, has after so many retries.
func (b *Broker) retryDelay(settings protocol.GroupSettings, retries int32) time.Duration {
	if delays := settings.RetryDelays; len(delays) > 0 {
		return time.Duration(delays[min(int(retries), len(delays)-1)]) * time.Millisecond
	}
	return b.levelDelay(firstRetryLevel + int64(retries))
}

func maxRetries(settings protocol.GroupSettings, asked int32) int32 {
	switch {
	case settings.MaxRetries != nil:
		return *settings.MaxRetries
	case asked >= 0:
		return asked
	default:
		return defaultMaxRetries
	}
}

func noteAttempt(c *record.Message, client string) {
	attempts := append(c.Redelivery.Attempts, record.Attempt{Time: c.StoredAt, Client: client}) //nolint:gocritic // Stored below.
	c.Redelivery.Attempts = attempts[max(0, len(attempts)-maxAttemptsKept):]
}

// noteError lets the next handler see why the last one failed, if there is room.
func noteError(m *record.Message, text string) {
	if text != "" && len(m.Properties)+2*protocol.MaxErrorBytes <= message.MaxPropertiesBytes {
		m.Properties = m.Properties.With(message.PropertyLastError, text)
	}
}

// errorText makes a handler's error fit for a property: text, which does not end that early.
func errorText(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), protocol.MaxErrorBytes)], "")
	return string(slices.DeleteFunc([]byte(text), func(c byte) bool { return c <= 2 }))
}

func because(reason, cause string) string {
	if cause == "" {
		return reason
	}
	return reason + ": " + cause
}

func ranOutOfRetries(c *record.Message) string {
	return fmt.Sprintf("it ran out of retries: attempt %d failed", c.Reconsumes)
}

func retry(c *record.Message, delay time.Duration) {
	if c.Topic, c.QueueID = protocol.RetryPrefix+c.Redelivery.Group, 0; delay > 0 {
		postpone(c, delay)
	}
}

func bury(c *record.Message, reason string) {
	c.Topic, c.QueueID, c.Due, c.ExpiresAt = protocol.DeadLetterPrefix+c.Redelivery.Group, 0, 0, 0
	c.Redelivery.Shelf, c.Redelivery.Reason = record.DeadLetters, reason
}

// appendCopy appends a finished copy, whose topic it creates if need be.
func (b *Broker) appendCopy(dst []byte, c *record.Message) ([]byte, error) {
	if !b.disk.hasRoomForCopies() {
		return dst, b.errDiskShort()
	}
	if _, err := b.ensureTopic(strings.Clone(c.Topic), 1); err != nil {
		return dst, err
	}
	return record.Append(dst, c), nil
}
