package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// ErrStock means that a brokerName is that of RocketMQ's brokers, where EscrowMQ's are needed.
var ErrStock = errors.New("runs RocketMQ")

// StockGroup is a master and slaves of Apache RocketMQ that have registered with EscrowMQ's NameServers.
// Operations on the whole cluster pass them by. One on a topic that they have fails for them, and works on the rest.
type StockGroup = protocol.StockGroup

// StockGroups returns those of every cluster that a NameServer has heard from in the last day, by name.
func (c *Client) StockGroups(ctx context.Context) ([]StockGroup, error) {
	list, err := c.list(ctx, "")
	return list.Stock, err
}

// StopSends has every NameServer take a broker group out of producers' routes, until ResumeSends or its own restart.
// The group takes what is still sent to it.
func (c *Client) StopSends(ctx context.Context, name string) error {
	return c.onEachNameServer(ctx, protocol.StopSends, name)
}

// ResumeSends undoes StopSends.
func (c *Client) ResumeSends(ctx context.Context, name string) error {
	return c.onEachNameServer(ctx, protocol.ResumeSends, name)
}

func (c *Client) onEachNameServer(ctx context.Context, code int32, name string) (failures error) {
	for _, address := range c.config.NameServers {
		if err := c.call(ctx, address, remoting.NewRequest(code, nil, remoting.Text("brokerName", name)), nil); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the NameServer %s: %w", address, err))
		}
	}
	return failures
}

// SendsStoppedOn returns how many NameServers keep a StockGroup from producers, and how many there are.
// One that does not answer is not among the first.
func (c *Client) SendsStoppedOn(ctx context.Context, name string) (stopped, all int, err error) {
	lists, err := askNameServers[protocol.BrokerList](ctx, c, protocol.ListBrokers, remoting.Text("brokerName", name))
	for _, list := range lists {
		if len(list.Stock) == 1 && list.Stock[0].SendsStopped {
			stopped++
		}
	}
	return stopped, len(c.config.NameServers), err
}
