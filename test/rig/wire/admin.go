package wire

// EscrowMQ's own administrative requests, which RocketMQ does not know.

import (
	"fmt"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Group returns the status of a consumer group that the broker knows.
func (c *Client) Group(group string) protocol.GroupStatus {
	c.t.Helper()
	return Ask[protocol.GroupStatus](c, JSON(protocol.GetGroup, protocol.GroupRef{Group: group}))
}

// AwaitFlag waits until a group has a flag of some kind, and returns its detail.
func (c *Client) AwaitFlag(group string, kind protocol.FlagKind) (detail string) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		flags := c.Group(group).Flags
		i := slices.IndexFunc(flags, func(f protocol.Flag) bool { return f.Kind == kind })
		if i < 0 {
			return fmt.Errorf("the group's flags are %v, want %s", flags, kind)
		}
		detail = flags[i].Detail
		return nil
	})
	return detail
}

// AwaitNoFlags waits until nothing is amiss with a group.
func (c *Client) AwaitNoFlags(group string) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		if flags := c.Group(group).Flags; len(flags) > 0 {
			return fmt.Errorf("the group's flags are %v, want none", flags)
		}
		return nil
	})
}

// DeadLetters lists, replays or purges, as code says, every page that a query selects.
func (c *Client) DeadLetters(code int32, query protocol.DeadLetterQuery) (letters []protocol.DeadLetter) {
	c.t.Helper()
	for next := &query; next != nil; {
		page := Ask[protocol.DeadLetterPage](c, JSON(code, next))
		letters, next = append(letters, page.Letters...), page.Next
	}
	return letters
}

// CancelTimers cancels the timers with a business key or an id, and returns how many there were.
func (c *Client) CancelTimers(topic, key string) int {
	c.t.Helper()
	return Ask[protocol.CancelledTimers](c, JSON(protocol.CancelTimers, protocol.TimerQuery{Topic: topic, Key: key})).Count
}
