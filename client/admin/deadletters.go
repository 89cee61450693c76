package admin

import (
	"context"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

type (
	// DeadLetter describes a message that a group could not consume. Times are epoch milliseconds.
	DeadLetter = protocol.DeadLetter
	// Attempt is one failure to consume a message.
	Attempt = protocol.Attempt
)

// DeadLetterOnBroker is a dead letter that the broker group named holds.
type DeadLetterOnBroker struct {
	Broker string `json:"broker"`
	DeadLetter
}

// Selection picks dead letters of a consumer group. Each field that is set narrows it.
type Selection struct {
	Group string
	Key   string    // a business key or a message id
	Since time.Time // died at or after
	Until time.Time // died at or before
}

// ListDeadLetters calls visit for each letter selected, one broker group after another and the
// oldest first, and returns how many there were. To stop early, cancel ctx.
// Like ReplayDeadLetters and PurgeDeadLetters, it returns ErrNoGroup for an unknown group.
func (c *Client) ListDeadLetters(ctx context.Context, s Selection, visit func(DeadLetterOnBroker)) (int, error) {
	return c.pageThrough(ctx, protocol.ListDeadLetters, s, visit)
}

// ReplayDeadLetters gives the letters selected back to their group, and to no other, with their
// ids kept and their attempts reset. It returns how many it replayed.
func (c *Client) ReplayDeadLetters(ctx context.Context, s Selection) (int, error) {
	return c.pageThrough(ctx, protocol.ReplayDeadLetters, s, func(DeadLetterOnBroker) {})
}

// PurgeDeadLetters drops the letters selected for good, and returns how many it dropped.
func (c *Client) PurgeDeadLetters(ctx context.Context, s Selection) (int, error) {
	return c.pageThrough(ctx, protocol.PurgeDeadLetters, s, func(DeadLetterOnBroker) {})
}

func (c *Client) pageThrough(ctx context.Context, code int32, s Selection, visit func(DeadLetterOnBroker)) (count int, err error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return 0, err
	}
	_, err = onEach(masters, func(m Master) error {
		for query := s.query(); query != nil; {
			var page protocol.DeadLetterPage
			if err := c.ask(ctx, m, code, query, &page); err != nil {
				return err
			}
			for _, letter := range page.Letters {
				visit(DeadLetterOnBroker{Broker: m.Name, DeadLetter: letter})
			}
			count, query = count+len(page.Letters), page.Next
		}
		return nil
	})
	if err == nil && count == 0 { // A misspelt group must not pass for a healthy one.
		_, err = c.Group(ctx, s.Group)
	}
	return count, err
}

func (s Selection) query() *protocol.DeadLetterQuery {
	return &protocol.DeadLetterQuery{Group: s.Group, Key: s.Key, Since: bound(s.Since), Until: bound(s.Until)}
}

// bound keeps 0, which to a broker means no bound, for the zero time alone.
func bound(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMilli(), 1)
}
