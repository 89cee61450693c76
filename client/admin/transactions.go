package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

type (
	// OpenHalf is a message whose transaction has not been decided.
	OpenHalf = protocol.OpenHalf
	// HalfQuery selects some. The zero HalfQuery selects all.
	HalfQuery = protocol.HalfQuery
	// HalfState says what an OpenHalf waits for.
	HalfState = protocol.HalfState
)

// The states of an OpenHalf.
const (
	HalfOpen        = protocol.HalfOpen
	HalfProvisional = protocol.HalfProvisional
	HalfParked      = protocol.HalfParked
	HalfLate        = protocol.HalfLate
)

// OpenHalves visits the undecided messages on one broker group, oldest first, that a query selects.
// It fails with ErrRetired if the broker group has been drained, and each of its brokers has stopped with none.
func (c *Client) OpenHalves(ctx context.Context, broker string, query HalfQuery, visit func(OpenHalf) error) error {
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
	return on(m, func(m Master) error {
		return pageThrough(ctx, c, m, protocol.ListHalves, &query, func(page *protocol.HalfPage) (*protocol.HalfQuery, error) {
			for _, half := range page.Halves {
				if err := visit(half); err != nil {
					return nil, err
				}
			}
			return page.Next, nil
		})
	})
}

// HalfSelection picks undecided messages. Each field that is set narrows it.
type HalfSelection struct {
	Group string // of producers
	Key   string // a business key, a message id or an offset id
	State HalfState
	Limit int
}

// HalfOnBroker is an undecided message on the broker group named.
type HalfOnBroker struct {
	Broker string `json:"broker"`
	OpenHalf
	master Master
}

// FindHalves returns the undecided messages of the cluster that a selection picks, the oldest first.
func (c *Client) FindHalves(ctx context.Context, s HalfSelection) ([]HalfOnBroker, error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	return gather(ctx, c, masters, protocol.ListHalves, protocol.HalfQuery{Group: s.Group, Key: s.Key, State: s.State}, s.Limit,
		func(m Master, page *protocol.HalfPage) (halves []HalfOnBroker, _ *protocol.HalfQuery) {
			for _, h := range page.Halves {
				halves = append(halves, HalfOnBroker{Broker: m.Name, OpenHalf: h, master: m})
			}
			return halves, page.Next
		},
		func(a, b HalfOnBroker) int { return cmp.Compare(a.StoredAt, b.StoredAt) })
}

// DecideHalves commits or rolls back what FindHalves has returned, for good, and says of how many that is stored.
// Committing one that is HalfLate republishes it. One that has meanwhile been decided the other way stays so, and is among the errors.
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
				remoting.Text("producerGroup", h.Group), remoting.Text("msgId", h.MessageID),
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
