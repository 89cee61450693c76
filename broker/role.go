package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/forward"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
)

const (
	// standInAfter is how long requests wait for a master before this node answers what it can by itself.
	standInAfter = 600 * time.Millisecond
	// switchoverTimeout outlasts Raft's own, after which the old master serves again.
	switchoverTimeout = 3 * time.Second
	superviseTick     = 100 * time.Millisecond
)

// role is what a node does with its clients' requests. With neither field set, it has no master to turn to.
type role struct {
	masterTerm uint64    // if it is the master
	master     string    // else that one's address
	since      time.Time // not part of its identity
}

func roleOf(status *replica.Status) role {
	switch {
	case status.Serving:
		return role{masterTerm: status.Term}
	case status.Leader.ID != status.Self.ID:
		return role{master: status.Leader.Address}
	default:
		return role{}
	}
}

// supervise follows the replica's status, and carries out operators' orders, until ctx ends.
func (n *node) supervise(ctx context.Context) error {
	ticker := time.NewTicker(superviseTick)
	defer ticker.Stop()
	for {
		select {
		case <-n.replica.Changed():
		case order := <-n.orders:
			order()
		case <-ticker.C:
			if damage := n.replica.Damage(); damage != nil && n.isDispensable() {
				status := n.replica.Status()
				return &replica.Outcast{Reason: damage.Error(), Damaged: true, Group: status.Group, Epoch: status.Epoch()}
			}
		case <-ctx.Done():
			return nil
		}
		n.followStatus()
	}
}

// followStatus makes the node do what its replica has become.
func (n *node) followStatus() {
	status := n.replica.Status()
	next := roleOf(status)
	if next.since = n.role.since; next != n.role || n.role.since.IsZero() {
		n.retire()
		n.role, n.role.since = next, time.Now()
		switch {
		case next.masterTerm != 0:
			n.serveLocally(true)
			n.Log.Info("this broker is the master", "term", status.Term)
		case next.master != "":
			n.board.Switch(forward.Target{Address: next.master})
			n.Log.Info("this broker is a slave", "master", next.master, "term", status.Term)
		}
	}
	if n.role.master == "" && n.broker.Load() == nil && time.Since(n.role.since) > standInAfter {
		n.serveLocally(false)
		n.Log.Warn("the group has no master: serving reads and refusing writes")
	}
	n.registrar.Update(n.info())
}

func (n *node) serveLocally(isMaster bool) {
	b := newBroker(n, isMaster)
	n.broker.Store(b)
	b.start()
	n.board.Switch(forward.Target{Local: b, IsMaster: isMaster})
}

// retire makes requests wait, and ends the Broker that was serving them, if there is one.
func (n *node) retire() {
	n.board.Switch(forward.Target{})
	if b := n.broker.Load(); b != nil {
		b.stop()
		n.broker.Store(nil)
	}
	n.role = role{}
}

func (n *node) successor(brokerID int64) (successor replica.Member, err error) {
	err = n.replica.Do(func() (err error) {
		successor, err = n.replica.Successor(brokerID)
		return err
	})
	return successor, err
}

// switchover hands over to a slave. Clients' requests wait meanwhile, and those under way are finished first.
func (n *node) switchover(to replica.Member) error {
	defer n.followStatus()
	n.retire()
	if err := n.replica.Do(func() error { n.replica.Transfer(to); return nil }); err != nil {
		return err
	}
	for timeout := time.After(switchoverTimeout); ; {
		switch status := n.replica.Status(); {
		case status.Leader.ID == to.ID:
			return nil
		case status.Serving:
			return fmt.Errorf("the slave %d did not take over in time, so this broker is still the master", to.BrokerID)
		case status.Leader.ID != 0 && status.Leader.ID != status.Self.ID:
			return fmt.Errorf("the broker %d took over instead", status.Leader.BrokerID)
		}
		select {
		case <-n.replica.Changed():
		case <-timeout:
			return errors.New("no broker has taken over yet")
		}
	}
}

// handOver is the switchover of a master that is stopping, if a slave can take over.
func (n *node) handOver() {
	if successor, err := n.successor(replica.AnyBroker); err == nil {
		if err := n.switchover(successor); err != nil {
			n.Log.Warn("could not hand over before stopping", "error", err)
		}
	}
}

func (n *node) isDispensable() (is bool) {
	_ = n.replica.Do(func() error { // A replica that has stopped is not.
		is = n.replica.IsDispensable()
		return nil
	})
	return is
}

// info is what the NameServers are told.
func (n *node) info() protocol.BrokerInfo {
	status := n.replica.Status()
	info := protocol.BrokerInfo{
		Cluster: n.Config.Cluster, Name: n.Config.Name, ID: n.self.BrokerID,
		Address: n.self.Address, PeerAddress: n.self.PeerAddress, GroupAddress: n.Config.GroupAddress,
		Group: status.Group, ReplicaID: status.Self.ID, Epoch: status.Epoch(),
		MasterTerm: status.MasterTerm, IsMaster: status.Serving, Draining: n.state.IsDraining(),
	}
	if n.Config.AutoCreateTopics {
		info.AutoCreateQueues = n.Config.AutoCreateQueues
	}
	return info
}

// hearOfGroup takes in what a NameServer knows of this broker's group.
func (n *node) hearOfGroup(list protocol.BrokerList) {
	n.replica.Post(func() {
		for _, b := range list.Brokers {
			n.replica.HearOf(b.Group, b.Epoch, replica.Member{ID: b.ReplicaID, BrokerID: b.ID, Address: b.Address, PeerAddress: b.PeerAddress})
		}
	})
}
