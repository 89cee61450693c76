package stock

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/message"
)

// Publish is [sqltx.Tx.Publish] for a stock message. Its sharding key is its OrderKey, and it gets a new id. It cannot have a flag or a queue.
func Publish(tx *sqltx.Tx, m *primitive.Message) error {
	if m.Flag != 0 || m.Queue != nil {
		return errors.New("a message in a transaction cannot have a Flag or a Queue: use a property, or a sharding key")
	}
	if key := cmp.Or(m.GetProperty(message.PropertyCancelsID), m.GetProperty(message.PropertyCancelsKey)); key != "" {
		tx.CancelDelayed(m.Topic, key)
		return nil
	}
	own := client.Message{
		Topic: m.Topic, Body: m.Body, Tag: m.GetTags(), Properties: map[string]string{},
		Keys:     strings.FieldsFunc(m.GetKeys(), func(r rune) bool { return r == ' ' }),
		OrderKey: m.GetShardingKey(), DedupKey: m.GetProperty(message.PropertyDedupKey),
	}
	for name, value := range m.GetProperties() {
		if !message.IsReserved(name) && name != primitive.PropertyShardingKey { // A message that is passed on still has the broker's.
			own.Properties[name] = value
		}
	}
	if err := copyTimes(&own, m); err != nil {
		return err
	}
	tx.Publish(own)
	return nil
}

// copyTimes takes the one of a message's delays that a broker would.
func copyTimes(to *client.Message, m *primitive.Message) (err error) {
	has := func(name string) bool { return m.GetProperty(name) != "" }
	// number keeps so many of a unit within a Duration.
	number := func(name string, unit time.Duration) int64 {
		n, failure := strconv.ParseInt(cmp.Or(m.GetProperty(name), "0"), 10, 64)
		if failure != nil {
			err = fmt.Errorf("the property %s: %w", name, failure)
		}
		return min(max(0, n), math.MaxInt64/int64(unit))
	}
	span := func(name string, unit time.Duration) time.Duration { return time.Duration(number(name, unit)) * unit }

	to.ExpireAfter = span(message.PropertyExpiry, time.Millisecond)
	switch to.DelayLevel = int(number(message.PropertyDelayLevel, time.Hour)); {
	case to.DelayLevel > 0:
	case has(message.PropertyDelaySeconds):
		to.Delay = span(message.PropertyDelaySeconds, time.Second)
	case has(message.PropertyDelayMillis):
		to.Delay = span(message.PropertyDelayMillis, time.Millisecond)
	case has(message.PropertyDeliverAt):
		to.DeliverAt = time.UnixMilli(number(message.PropertyDeliverAt, time.Millisecond))
	}
	return err
}
