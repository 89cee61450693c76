package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// TimerSelection picks pending delayed messages and retries. Each field that is set narrows it.
type TimerSelection struct {
	Topic string
	Key   string // a business key, a message id or an offset id
	Limit int
}

// ListTimers returns the delayed messages that a selection picks, the first due first.
func (c *Client) ListTimers(ctx context.Context, s TimerSelection) ([]Message, error) {
	masters, err := c.mastersOf(ctx, s.Topic)
	if err != nil {
		return nil, err
	}
	return gather(ctx, c, masters, protocol.ListTimers, protocol.TimerQuery{Topic: s.Topic, Key: s.Key}, s.Limit,
		func(m Master, page *protocol.TimerPage) ([]Message, *protocol.TimerQuery) {
			return onBroker(m, page.Timers), page.Next
		},
		func(a, b Message) int { return cmp.Compare(a.Due, b.Due) })
}

// Cancellation is what came of CancelTimers.
type Cancellation struct {
	// Cancelled counts the messages that will now never be delivered.
	Cancelled int `json:"cancelled"`
	// TooLate means that every broker group that may have the topic answered, and none had such a timer pending.
	TooLate bool `json:"tooLate"`
	// Brokers names the broker groups that answered.
	Brokers []string `json:"brokers"`
}

// CancelTimers cancels a topic's pending delayed messages that have a business key, a message id or an offset id.
// After an error, some may still be pending.
func (c *Client) CancelTimers(ctx context.Context, topic, key string) (result Cancellation, err error) {
	if key == "" {
		return result, errors.New("a timer's key cannot be empty")
	}
	masters, err := c.MastersOrMissing(ctx, topic)
	if err != nil {
		return result, err
	}
	result.Brokers, err = onEach(masters, func(m Master) error {
		var cancelled protocol.CancelledTimers
		err := c.ask(ctx, m, protocol.CancelTimers, protocol.TimerQuery{Topic: topic, Key: key}, &cancelled)
		result.Cancelled += cancelled.Count
		return err
	})
	result.TooLate = err == nil && result.Cancelled == 0
	return result, err
}
