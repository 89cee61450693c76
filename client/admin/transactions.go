package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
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
	_, err = onEach([]Master{m}, func(m Master) error { return c.halvesOn(ctx, m, group, visit) })
	return err
}

func (c *Client) halvesOn(ctx context.Context, m Master, group string, visit func(OpenHalf) error) error {
	for next := (&protocol.HalfQuery{Group: group}); next != nil; {
		var page protocol.HalfPage
		if err := c.ask(ctx, m, protocol.ListHalves, next, &page); err != nil {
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

// HalfSelection picks undecided messages. The zero HalfSelection picks all.
type HalfSelection struct {
	Group      string // of producers
	Key        string // a business key, a message id or an offset id
	OnlyParked bool
}

func (s HalfSelection) picks(h OpenHalf) bool {
	names := append(strings.Split(h.Properties[message.PropertyKeys], " "), h.Properties[message.PropertyID], h.OffsetID)
	return (h.Parked || !s.OnlyParked) && (s.Key == "" || slices.Contains(names, s.Key))
}

// HalfOnBroker is an undecided message on the broker group named.
type HalfOnBroker struct {
	Broker string `json:"broker"`
	OpenHalf
	master Master
}

// FindHalves returns the undecided messages of the cluster that a selection picks.
func (c *Client) FindHalves(ctx context.Context, s HalfSelection) (found []HalfOnBroker, err error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	_, err = onEach(masters, func(m Master) error {
		return c.halvesOn(ctx, m, s.Group, func(h OpenHalf) error {
			if s.picks(h) {
				found = append(found, HalfOnBroker{Broker: m.Name, OpenHalf: h, master: m})
			}
			return nil
		})
	})
	return found, err
}

// DecideHalves commits or rolls back what FindHalves has returned, for good, and says of how many that is stored.
// One that has meanwhile been decided the other way stays so, and is among the errors.
func (c *Client) DecideHalves(ctx context.Context, halves []HalfOnBroker, commit bool) (count int, failures error) {
	verdict := protocol.TransactionRollback
	if commit {
		verdict = protocol.TransactionCommit
	}
	for _, h := range halves {
		done, err := onEach([]Master{h.master}, func(m Master) error {
			_, position, err := message.ParseOffsetID(h.OffsetID)
			if err != nil {
				return err
			}
			return c.call(ctx, m.Address, remoting.NewRequest(protocol.EndTransaction, nil,
				remoting.Text("producerGroup", h.Group), remoting.Text("msgId", h.Properties[message.PropertyID]),
				remoting.Int("commitLogOffset", position), remoting.Int("commitOrRollback", verdict)), nil)
		})
		count, failures = count+len(done), errors.Join(failures, err)
	}
	return count, failures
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
