package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/peer"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/nameserver"
)

const joinPause = 100 * time.Millisecond

func (n *node) replicaConfig(mayFound bool) replica.Config {
	c := n.Config
	return replica.Config{
		Disk: n.Disk, Dir: c.StoreDir, SegmentBytes: c.SegmentBytes, AsyncFlush: c.AsyncFlush,
		Synced: func(took time.Duration) { n.Metrics.SyncSeconds.Observe(took.Seconds()) },
		Self:   n.self, AsyncSlaves: c.AsyncSlaves, MayFound: mayFound, Now: n.Now, Log: n.Log,
		Send: func(to replica.Member, e replica.Envelope) { n.post.Send(to.ID, to.PeerAddress, &e) },
	}
}

// open gets the node a replica: its own, a copy of its group's, or that of a new group.
func (n *node) open(ctx context.Context, why *replica.Outcast) (err error) {
	if why != nil {
		return n.join(ctx, *why, nil)
	}
	n.replica, err = replica.Open(n.replicaConfig(n.Alone && n.self.BrokerID == protocol.MasterID))
	if _, damaged := errors.AsType[*commitlog.CorruptionError](err); damaged && !n.Alone {
		return n.join(ctx, replica.Outcast{Reason: err.Error(), Damaged: true}, err)
	}
	if why, isOutcast := errors.AsType[*replica.Outcast](err); isOutcast {
		return n.join(ctx, *why, nil)
	}
	if errors.Is(err, replica.ErrEmpty) {
		return n.join(ctx, replica.Outcast{}, err)
	}
	return err
}

// join waits until the group admits this broker, and copies its log. unopened is why the
// store did not open, if that could matter when the group turns out to have no other broker.
func (n *node) join(ctx context.Context, why replica.Outcast, unopened error) error {
	application := replica.NewApplication(n.replicaConfig(false), why)
	for lastLogged := ""; ctx.Err() == nil; {
		list, err := nameserver.ListBrokers(ctx, n.Guard.Dialer(), n.Config.NameServers, n.Config.Name)
		others := slices.DeleteFunc(list.Brokers, func(b protocol.ListedBroker) bool {
			return b.Address == n.self.Address || b.ID == n.self.BrokerID && !b.Live
		})
		switch {
		case len(others) == 0 && why.Damaged && unopened != nil:
			return unopened
		// Only a NameServer's word that it knows no such group, not its silence, lets one be founded.
		case len(others) == 0 && err == nil && unopened != nil && n.self.BrokerID == protocol.MasterID:
			n.replica, err = replica.Open(n.replicaConfig(true))
			return err
		case len(others) > 0:
			err = n.apply(ctx, others, why, application)
			if refusal, ok := errors.AsType[*peer.Refusal](err); ok && refusal.Final {
				return fmt.Errorf("cannot join the group %s: %s", n.Config.Name, refusal.Reason)
			} else if ok {
				err = errors.New(refusal.Reason)
			} else if err == nil {
				return nil
			}
		}
		if reason := cmp.Or(err, errors.New("no NameServer knows another broker of that name")).Error(); reason != lastLogged {
			lastLogged = reason
			n.Log.Info("waiting to join the group", "brokerName", n.Config.Name, "reason", reason)
		}
		select {
		case <-time.After(joinPause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// apply asks the brokers of the group, its master first, for a place, and copies from the one that gives it.
func (n *node) apply(ctx context.Context, others []protocol.ListedBroker, why replica.Outcast, application replica.Application) (failure error) {
	others = slices.DeleteFunc(others, func(b protocol.ListedBroker) bool { return !b.Live })
	latest := slices.MaxFunc(append(others, protocol.ListedBroker{}), func(a, b protocol.ListedBroker) int { return cmp.Compare(a.Epoch, b.Epoch) })
	if i := slices.IndexFunc(others, func(b protocol.ListedBroker) bool { return b.IsMaster && b.Epoch == latest.Epoch }); i >= 0 {
		others[0], others[i] = others[i], others[0]
	}
	if i := slices.IndexFunc(others, func(b protocol.ListedBroker) bool { return b.Address != n.badSource }); i > 0 {
		others[0], others[i] = others[i], others[0]
	}
	for _, b := range others {
		if b.Epoch < latest.Epoch { // It is about to find that it has been replaced.
			continue
		}
		var admission replica.Admission
		answer, err := n.peers.Join(ctx, b.PeerAddress, protocol.EncodeBody(application))
		if err == nil {
			err = json.Unmarshal(answer, &admission)
		}
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		n.Log.Info("copying the group's log", "from", b.Address, "files", len(admission.Files))
		n.replica, err = replica.Join(n.replicaConfig(false), why, application, admission, func(name string, part commitlog.Extent) ([]byte, error) {
			return n.peers.Read(ctx, b.PeerAddress, name, part.Start, part.Size)
		})
		if _, damaged := errors.AsType[*commitlog.CorruptionError](err); damaged {
			n.badSource = b.Address
			return fmt.Errorf("the copy of the log of %s is damaged, and so may be that log: %w", b.Address, err)
		}
		return err
	}
	return cmp.Or(failure, errors.New("none of its brokers is running"))
}

// peerHandler is the node's peer.Handler.
type peerHandler struct {
	*node
}

func (h peerHandler) Deliver(encoded [][]byte) (err error) {
	envelopes := make([]replica.Envelope, len(encoded))
	for i := range encoded {
		if envelopes[i], err = replica.DecodeEnvelope(encoded[i]); err != nil {
			return err
		}
	}
	h.replica.Post(func() {
		for _, e := range envelopes {
			_ = h.replica.Receive(e) // The Step that follows returns it.
		}
	})
	return nil
}

func (h peerHandler) Join(encoded []byte) ([]byte, error) {
	var (
		application replica.Application
		admission   replica.Admission
	)
	err := json.Unmarshal(encoded, &application)
	if err == nil {
		err = h.replica.Do(func() (err error) {
			admission, err = h.replica.Admit(application)
			return err
		})
	}
	if err != nil {
		return nil, &peer.Refusal{Reason: err.Error(), Final: errors.Is(err, replica.ErrRefused)}
	}
	return protocol.EncodeBody(admission), nil
}

func (h peerHandler) Read(name string, offset int64, size int) ([]byte, error) {
	return h.replica.ReadFile(name, commitlog.Extent{Start: offset, Size: size})
}
