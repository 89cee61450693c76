package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// electionTime is long enough for brokers to give up a master that has died, and to elect another if they can.
const electionTime = 3 * time.Second

// Promotion says what making a broker the master by force would cost.
type Promotion struct {
	Candidate Member `json:"candidate"`
	// HasEveryWrite means that nothing that was acknowledged would be lost.
	HasEveryWrite bool `json:"hasEveryWrite"`
	// Others are the rest of the group. What they have beyond the candidate's log would be set aside.
	Others []Member `json:"others"`
	// Better is the brokerId of the member with most of the log, if promoting that one could lose less.
	Better *int64 `json:"better"`
}

// PlanPromotion makes the checks of Promote, and changes nothing.
// It returns ErrHasMaster if any member that answers knows of a master.
func (c *Client) PlanPromotion(ctx context.Context, name string, id int64) (Promotion, error) {
	_, plan, err := c.planPromotion(ctx, name, id)
	return plan, err
}

func (c *Client) planPromotion(ctx context.Context, name string, id int64) (group BrokerGroup, plan Promotion, err error) {
	if group, err = c.settledGroup(ctx, name); err != nil {
		return group, plan, err
	}
	if err := group.knownMaster(); err != nil {
		return group, plan, err
	}
	candidate, known := group.member(id)
	if !known {
		return group, plan, fmt.Errorf("%s has no member with brokerId %d", name, id)
	}
	if candidate.view == nil {
		return group, plan, fmt.Errorf("broker %d of %s is down: %s", id, name, candidate.Failure)
	}
	plan = Promotion{Candidate: candidate, HasEveryWrite: candidate.view.HasEveryWrite}
	longest := candidate.LogEnd
	for _, m := range group.Members {
		if m.BrokerID != id {
			plan.Others = append(plan.Others, m)
		}
		if m.LogEnd > longest && !plan.HasEveryWrite {
			longest, plan.Better = m.LogEnd, &m.BrokerID
		}
	}
	return group, plan, nil
}

// Promote makes a broker its group's master by force, and its only member until the others rejoin.
// Without acceptLoss, a broker that may lack acknowledged writes refuses. It returns once the new
// master serves and the routes name it, so ctx should have a deadline.
func (c *Client) Promote(ctx context.Context, name string, id int64, acceptLoss bool) error {
	group, plan, err := c.planPromotion(ctx, name, id)
	if err != nil {
		return err
	}
	candidate := Master{Name: name, Address: plan.Candidate.Address}
	if err := c.askOne(ctx, candidate, protocol.Promote, protocol.MemberChange{BrokerID: &id, AcceptLoss: acceptLoss}, nil); err != nil {
		return err
	}
	return c.awaitMaster(ctx, group, id)
}

// settledGroup is BrokerGroup, but gives a group that has only just lost a member the time to find out where it stands.
func (c *Client) settledGroup(ctx context.Context, name string) (group BrokerGroup, err error) {
	deadline := time.Now().Add(electionTime)
	waitErr := poll(ctx, quickPoll, func() error {
		late := time.Now().After(deadline)
		if group, err = c.BrokerGroup(ctx, name); err != nil || late {
			return nil //nolint:nilerr // It is returned below.
		}
		if canElect := group.majorityAnswers(); canElect && group.MasterID != nil || !canElect && group.knownMaster() == nil {
			return nil
		}
		return fmt.Errorf("%s is changing its master", name)
	})
	if waitErr != nil {
		return group, waitErr
	}
	return group, err
}

func (g BrokerGroup) majorityAnswers() bool {
	voters, answering := 0, 0
	for _, m := range g.Members {
		if m.Role != RoleLearner {
			if voters++; m.view != nil {
				answering++
			}
		}
	}
	return 2*answering > voters
}

// knownMaster returns ErrHasMaster if any member knows of one.
func (g BrokerGroup) knownMaster() error {
	for _, m := range g.Members {
		if m.view != nil && m.view.MasterID != nil {
			return fmt.Errorf("%w: broker %d of %s says that it is broker %d", ErrHasMaster, m.BrokerID, g.Name, *m.view.MasterID)
		}
	}
	return nil
}
