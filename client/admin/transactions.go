package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// OpenHalf is a message whose transaction has not been decided.
type OpenHalf = protocol.OpenHalf

// OpenHalves visits the undecided messages on one broker group, oldest first: a producer group's or, if that is empty, everybody's.
// It fails with ErrRetired if the broker group has been drained, and each of its brokers has stopped with none.
func (c *Client) OpenHalves(ctx context.Context, broker, group string, visit func(OpenHalf) error) error {
	listings, err := c.listings(ctx, broker)
	switch {
	case err != nil:
		return err
	case len(listings) != 1:
		return fmt.Errorf("%w %q", ErrNoBroker, broker)
	case !slices.ContainsFunc(listings[0], func(b ListedBroker) bool { return b.Live || !b.Decided }):
		return ErrRetired
	}
	m := Master{Name: broker, Address: cmp.Or(listings[0].latest().GroupAddress, listings[0].latest().Address)}
	for next := (&protocol.HalfQuery{Group: group}); next != nil; {
		var page protocol.HalfPage
		if err := c.askOne(ctx, m, protocol.ListHalves, next, &page); err != nil {
			return err
		}
		for _, half := range page.Halves {
			if err := visit(half); err != nil {
				return err
			}
		}
		next = page.Next
	}
	return nil
}

// Recheck has a producer group's undecided messages or, if group is empty, everybody's
// asked about now rather than when they are due. It returns how many there are.
func (c *Client) Recheck(ctx context.Context, group string) (count int, err error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return 0, err
	}
	_, err = onEach(masters, func(m Master) error {
		var rechecked protocol.Rechecked
		err := c.ask(ctx, m, protocol.Recheck, protocol.HalfQuery{Group: group}, &rechecked)
		count += rechecked.Count
		return err
	})
	return count, err
}
