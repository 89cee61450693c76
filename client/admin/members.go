package admin

import (
	"context"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Handover is a planned change of master, by brokerId. From equals To if there was nothing to do.
type Handover struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// PlanSwitchover makes the checks of Switchover, and changes nothing.
func (c *Client) PlanSwitchover(ctx context.Context, name string, to *int64) (Handover, error) {
	_, plan, err := c.planSwitchover(ctx, name, to)
	return plan, err
}

func (c *Client) planSwitchover(ctx context.Context, name string, to *int64) (BrokerGroup, Handover, error) {
	group, err := c.BrokerGroup(ctx, name)
	if err != nil {
		return group, Handover{}, err
	}
	var status protocol.BrokerStatus
	if err := c.askOne(ctx, group.master(), protocol.Switchover, protocol.MemberChange{BrokerID: to, DryRun: true}, &status); err != nil {
		return group, Handover{}, err
	}
	if status.MasterID == nil {
		return group, Handover{}, &BrokerError{Broker: name, Err: ErrNoMaster}
	}
	return group, Handover{From: status.BrokerID, To: *status.MasterID}, nil
}

// Switchover makes a slave the master: the one with that brokerId or, if it is nil, the master's choice.
// It returns once the new master serves and the routes name it, so ctx should have a deadline.
func (c *Client) Switchover(ctx context.Context, name string, to *int64) (Handover, error) {
	group, plan, err := c.planSwitchover(ctx, name, to)
	if err != nil {
		return plan, err
	}
	if err := c.askOne(ctx, group.master(), protocol.Switchover, protocol.MemberChange{BrokerID: &plan.To}, nil); err != nil {
		return plan, err
	}
	return plan, c.awaitMaster(ctx, group, plan.To)
}

// awaitMaster waits until a member serves as the master, and every NameServer that answers sends clients to it.
func (c *Client) awaitMaster(ctx context.Context, group BrokerGroup, id int64) error {
	group.MasterID = &id
	master := group.master()
	return poll(ctx, quickPoll, func() error {
		// Only a master that serves agrees to hand over to itself.
		if err := c.askOne(ctx, master, protocol.Switchover, protocol.MemberChange{BrokerID: &id, DryRun: true}, nil); err != nil {
			return err
		}
		// Every broker group is in the route of its own name.
		routes, err := askNameServers[protocol.Route](ctx, c, protocol.GetRoute, remoting.Text("topic", group.Name))
		for nameServer, route := range routes {
			for _, m := range mastersIn(route) {
				if m.Name == group.Name && m.Address != master.Address && m.Address != group.GroupAddress {
					return fmt.Errorf("broker %d is the master of %s, but the NameServer %s names %s", id, group.Name, nameServer, m.Address)
				}
			}
		}
		return err
	})
}

// RemoveSlave takes a slave out of its group. If it is running, it exits.
func (c *Client) RemoveSlave(ctx context.Context, name string, id int64) error {
	return c.removeSlave(ctx, name, protocol.MemberChange{BrokerID: &id})
}

// CheckRemoveSlave makes the checks of RemoveSlave, and changes nothing.
func (c *Client) CheckRemoveSlave(ctx context.Context, name string, id int64) error {
	return c.removeSlave(ctx, name, protocol.MemberChange{BrokerID: &id, DryRun: true})
}

func (c *Client) removeSlave(ctx context.Context, name string, change protocol.MemberChange) error {
	group, err := c.BrokerGroup(ctx, name)
	if err != nil {
		return err
	}
	return c.askOne(ctx, group.master(), protocol.RemoveSlave, change, nil)
}
