package admin

import (
	"cmp"
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"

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
	Key   string    // a business key, a message id or a letter's offset id
	Since time.Time // died at or after
	Until time.Time // died at or before
}

// ListDeadLetters returns the oldest limit, or for 0 all, of the letters selected.
// Like ReplayDeadLetters and PurgeDeadLetters, it returns ErrNoGroup for an unknown group.
func (c *Client) ListDeadLetters(ctx context.Context, s Selection, limit int) ([]DeadLetterOnBroker, error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	letters, err := gather(ctx, c, masters, protocol.ListDeadLetters, *s.query(), limit,
		func(m Master, page *protocol.DeadLetterPage) (letters []DeadLetterOnBroker, _ *protocol.DeadLetterQuery) {
			for _, letter := range page.Letters {
				letters = append(letters, DeadLetterOnBroker{Broker: m.Name, DeadLetter: letter})
			}
			return letters, page.Next
		},
		func(a, b DeadLetterOnBroker) int { return cmp.Compare(a.DiedAt, b.DiedAt) })
	return letters, c.unlessUnknown(ctx, s.Group, len(letters), err)
}

// Pace slows a replay down, and follows a replay or a purge. The zero Pace does neither.
type Pace struct {
	PerSecond float64
	Progress  func(letters int) // is told of each lot
}

// ReplayDeadLetters gives the letters selected back to their group, and to no other, with their
// ids kept and their attempts reset. It returns how many it replayed.
func (c *Client) ReplayDeadLetters(ctx context.Context, s Selection, pace Pace) (int, error) {
	return c.takeLetters(ctx, protocol.ReplayDeadLetters, s, pace)
}

// PurgeDeadLetters drops the letters selected for good, and returns how many it dropped.
func (c *Client) PurgeDeadLetters(ctx context.Context, s Selection, pace Pace) (int, error) {
	return c.takeLetters(ctx, protocol.PurgeDeadLetters, s, pace)
}

func (c *Client) takeLetters(ctx context.Context, code int32, s Selection, pace Pace) (count int, err error) {
	const lotsPerSecond = 10
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return 0, err
	}
	query, limiter := s.query(), rate.NewLimiter(rate.Inf, 0)
	if pace.PerSecond > 0 {
		query.Limit = int(min(max(1, pace.PerSecond/lotsPerSecond), math.MaxInt32))
		limiter = rate.NewLimiter(rate.Limit(pace.PerSecond), query.Limit)
		limiter.AllowN(time.Now(), query.Limit) // Each lot is paid for afterwards, so it starts with nothing in hand.
	}
	_, err = onEach(masters, func(m Master) error {
		return pageThrough(ctx, c, m, code, query, func(page *protocol.DeadLetterPage) (*protocol.DeadLetterQuery, error) {
			if count += len(page.Letters); pace.Progress != nil {
				pace.Progress(len(page.Letters))
			}
			return page.Next, limiter.WaitN(ctx, len(page.Letters))
		})
	})
	return count, c.unlessUnknown(ctx, s.Group, count, err)
}

// unlessUnknown keeps a misspelt group from passing for one with no dead letters.
func (c *Client) unlessUnknown(ctx context.Context, group string, letters int, err error) error {
	if err == nil && letters == 0 {
		_, err = c.Group(ctx, group)
	}
	return err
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
