package broker

import (
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
)

// delay is the properties that ask for one, in their order of precedence.
type delay struct {
	level, seconds, millis, at string
}

func (d delay) isTimer() bool { return d.seconds != "" || d.millis != "" || d.at != "" }

// schedule fixes when a message is due.
func (b *Broker) schedule(r *record.Message, d delay) error {
	level, err := wholeNumber(message.PropertyDelayLevel, d.level)
	if err != nil {
		return err
	}
	if level > 0 {
		postpone(r, b.levelDelay(level))
		return nil
	}
	if !d.isTimer() {
		return nil
	}
	millis, err := d.timerMillis(r.StoredAt)
	if err != nil || millis <= 0 { // A time that has passed means now.
		return err
	}
	if millis > protocol.MaxDelay.Milliseconds() {
		return protocol.Errorf(protocol.IllegalMessage, "the delay is more than the limit of %d days", protocol.MaxDelay/(24*time.Hour))
	}
	if postpone(r, time.Duration(millis)*time.Millisecond); d.seconds == "" && d.millis == "" {
		r.Due = r.StoredAt + millis
	}
	r.Properties = r.Properties.With(message.PropertyDueAt, strconv.FormatInt(r.Due, 10))
	return nil
}

func (d delay) timerMillis(now int64) (int64, error) {
	switch {
	case d.seconds != "":
		seconds, err := wholeNumber(message.PropertyDelaySeconds, d.seconds)
		return max(0, min(seconds, protocol.MaxDelay.Milliseconds())) * 1000, err
	case d.millis != "":
		return wholeNumber(message.PropertyDelayMillis, d.millis)
	default:
		at, err := wholeNumber(message.PropertyDeliverAt, d.at)
		return max(0, at) - now, err
	}
}

// levelDelay takes a level beyond the last for the last.
func (b *Broker) levelDelay(level int64) time.Duration {
	return b.config.DelayLevels[min(level, int64(len(b.config.DelayLevels)))-1]
}

// postpone makes a message due after a delay, and marks it as RocketMQ's consumers expect.
func postpone(r *record.Message, delay time.Duration) {
	r.Due = r.StoredAt + delay.Milliseconds() + 1 // StoredAt was rounded down, and it must never be early.
	r.Properties = r.Properties.
		With(message.PropertyRealTopic, r.Topic).
		With(message.PropertyRealQueueID, strconv.Itoa(int(r.QueueID)))
}

// wholeNumber reads a property. A missing one is 0.
func wholeNumber(name, value string) (int64, error) {
	if value == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return 0, protocol.Errorf(protocol.IllegalMessage, "the property %s is %.40q, which is not a whole number", name, value)
	}
	return n, nil
}
