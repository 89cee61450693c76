package broker

import (
	"errors"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
)

// orderTimeout bounds the wait for an order to be taken up, and then for it to take effect.
const orderTimeout = 5 * time.Second

// nodeRules are the requests that are about one broker, and so are never forwarded.
// All are for administrators.
var nodeRules = map[int32]nodeRule{
	protocol.GetBrokerStatus: {do: func(*node, protocol.MemberChange, *protocol.BrokerStatus) error { return nil }},
	protocol.Switchover:      {do: (*node).orderSwitchover, action: "switch over"},
	protocol.Promote:         {do: (*node).orderPromotion, action: "promote"},
	protocol.RemoveSlave:     {do: (*node).orderRemoval, action: "remove a slave"},
}

type nodeRule struct {
	do     func(*node, protocol.MemberChange, *protocol.BrokerStatus) error // may change the status that it is answered with
	action string
}

// takeOrder has the supervising goroutine carry out a request, so that orders never overlap.
func (n *node) takeOrder(who auth.Caller, request *remoting.Command, to remoting.Responder) {
	var change protocol.MemberChange
	account := n.Guard.Lookup(who, request.Fields.Get(auth.FieldAccessKey))
	err := account.CheckAdmin()
	if err != nil {
		n.Guard.NoteRefusal(who, request, err)
	} else if len(request.Body) > 0 {
		err = protocol.DecodeBody(request, &change)
	}
	if err != nil {
		protocol.Refuse(to, err)
		return
	}
	if action := nodeRules[request.Code].action; action != "" && !change.DryRun {
		n.Guard.Audit(action, account, who, request)
	}
	order := func(code int32) {
		status, err := n.status()
		if err == nil {
			err = nodeRules[code].do(n, change, &status)
		}
		if err == nil && !change.DryRun && code != protocol.GetBrokerStatus {
			n.followStatus()
			status, err = n.status()
		}
		if err != nil {
			protocol.Refuse(to, protocol.Errorf(protocol.IllegalOperation, "%v", err))
		} else {
			succeedWith(to, status)
		}
	}
	go func(code int32) {
		select {
		case n.orders <- func() { order(code) }:
		case <-time.After(orderTimeout):
			protocol.Refuse(to, protocol.Errorf(protocol.Unavailable, "the broker is busy, starting or stopping"))
		}
	}(request.Code)
}

func (n *node) status() (answer protocol.BrokerStatus, err error) {
	err = n.replica.Do(func() (err error) {
		status := n.replica.Status()
		answer = protocol.BrokerStatus{
			Name: n.Config.Name, BrokerID: n.self.BrokerID, Epoch: status.Epoch(), Term: status.Term,
			AsyncSlaves: status.AsyncSlaves, LogEnd: n.replica.LogEnd(),
		}
		if status.Leader.ID != 0 {
			answer.MasterID = &status.Leader.BrokerID
		}
		for _, p := range n.replica.Progress() {
			answer.Members = append(answer.Members, protocol.MemberStatus{
				BrokerID: p.BrokerID, Address: p.Address, Voter: p.Voter, Alive: p.Alive, CaughtUp: p.CaughtUp, Behind: p.Behind,
			})
		}
		answer.HasEveryWrite, _, err = n.replica.HasEveryWrite()
		return err
	})
	answer.DiskRoomBytes = n.diskRoom()
	return answer, err
}

func (n *node) orderSwitchover(change protocol.MemberChange, status *protocol.BrokerStatus) error {
	brokerID := int64(replica.AnyBroker)
	if change.BrokerID != nil {
		brokerID = *change.BrokerID
	}
	if !n.replica.Status().Serving {
		return errors.New("this broker is not the master")
	}
	if brokerID == n.self.BrokerID {
		return nil
	}
	successor, err := n.successor(brokerID)
	if status.MasterID = &successor.BrokerID; err != nil || change.DryRun {
		return err
	}
	return n.switchover(successor)
}

func (n *node) orderPromotion(change protocol.MemberChange, status *protocol.BrokerStatus) error {
	switch {
	case status.MasterID != nil:
		return errors.New("the group has a master: use a switchover")
	case !status.HasEveryWrite && !change.AcceptLoss:
		return errors.New("this broker may lack writes that were acknowledged")
	case change.DryRun:
		return nil
	default:
		return n.replica.Do(n.replica.Force)
	}
}

func (n *node) orderRemoval(change protocol.MemberChange, _ *protocol.BrokerStatus) error {
	if change.BrokerID == nil {
		return errors.New("the brokerId of the slave is needed")
	}
	if err := n.replica.Do(func() error { return n.replica.Remove(*change.BrokerID, change.DryRun) }); err != nil || change.DryRun {
		return err
	}
	for timeout := time.After(orderTimeout); ; {
		n.followStatus()
		if _, still := n.replica.Status().WithBrokerID(*change.BrokerID); !still {
			return nil
		}
		select {
		case <-n.replica.Changed():
		case <-timeout:
			return errors.New("the removal has not been committed yet")
		}
	}
}

// drain starts or ends the draining of the group, and answers with what it still holds.
func (b *Broker) drain(r request) error {
	var asked protocol.DrainRequest
	if err := r.decode(&asked); err != nil {
		return err
	}
	if asked.Draining != nil {
		b.guard.Audit("drain", r.account, r.who, r.Command)
		if err := b.replica.Write(replica.Synced, &record.Drain{Draining: *asked.Draining}); err != nil {
			return unwritten(err)
		}
	}
	b.logOffsets()
	if err := b.replica.Flush(); err != nil {
		return unwritten(err)
	}
	// A message moves from being held to being unread, and by a retry back again, so both are looked at twice.
	before := b.state.Holdings()
	claims, err := b.state.Claims()
	if err != nil {
		return err
	}
	status := b.state.Holdings()
	status.OpenHalves, status.Timers = max(status.OpenHalves, before.OpenHalves), max(status.Timers, before.Timers)
	status.Topics, status.QuietMillis = b.state.Routes(), b.now().UnixMilli()-b.lastSendAt.Load()
	for _, claim := range claims {
		status.Unread = append(status.Unread, protocol.Unread{Group: claim.Group, Topic: claim.Topic})
	}
	succeedWith(r.to, status)
	return nil
}
