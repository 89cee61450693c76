package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Master is the master of one broker group, as a topic's route lists it.
type Master struct {
	Cluster string
	Name    string // the group's brokerName
	Address string // empty while the group has no master
	Queues  int    // of the topic, that can be both written and read
	isStock bool   // it is RocketMQ's, and registered with EscrowMQ's NameServers
}

// Masters returns those of the broker groups that have a topic, by name, or else ErrNoTopic.
func (c *Client) Masters(ctx context.Context, topic string) ([]Master, error) {
	request := remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic))
	var failures []error
	for _, address := range c.config.NameServers {
		var route protocol.Route
		err := c.call(ctx, address, request, &route)
		if err == nil && len(route.Brokers) > 0 {
			return mastersIn(route), nil
		}
		// One that has no route may have only just started, so the next is asked too.
		if err != nil && !refusedWith(err, protocol.NoTopic) {
			failures = append(failures, fmt.Errorf("%s: %w", address, err))
		}
	}
	if len(failures) == len(c.config.NameServers) {
		return nil, fmt.Errorf("%w: %w", ErrNoNameServer, errors.Join(failures...))
	}
	return nil, fmt.Errorf("%w %q", ErrNoTopic, topic)
}

// MastersOrMissing is Masters, and with no address the groups of their clusters that have dropped
// out of the routes, since any of those may have the topic.
func (c *Client) MastersOrMissing(ctx context.Context, topic string) ([]Master, error) {
	masters, err := c.Masters(ctx, topic)
	if err != nil {
		return nil, err
	}
	list, err := c.list(ctx, "")
	if err != nil && !refusedWith(err, protocol.Unsupported) { // RocketMQ's NameServers remember nothing.
		return nil, err
	}
	for i, m := range masters {
		masters[i].isStock = slices.ContainsFunc(list.Stock, func(g StockGroup) bool { return g.Name == m.Name })
	}
	for _, l := range splitByName(list.Brokers) {
		b := l.latest()
		isRouted := slices.ContainsFunc(masters, func(m Master) bool { return m.Name == b.Name })
		isNeighbour := slices.ContainsFunc(masters, func(m Master) bool { return m.Cluster == b.Cluster })
		lacksTopic := b.Live && topic != b.Cluster
		if isNeighbour && !isRouted && !lacksTopic && !l.isRetired() {
			masters = append(masters, Master{Cluster: b.Cluster, Name: b.Name})
		}
	}
	return masters, nil
}

// clusterMasters relies on every broker being in the route of its cluster's name. It leaves out RocketMQ's
// brokers that share a cluster with EscrowMQ's, since they know none of its own requests and are on their way out.
func (c *Client) clusterMasters(ctx context.Context) ([]Master, error) {
	masters, err := c.MastersOrMissing(ctx, c.config.Cluster)
	masters = slices.DeleteFunc(masters, func(m Master) bool {
		if m.isStock && c.config.LeftOut != nil {
			c.config.LeftOut(m.Name)
		}
		return m.isStock
	})
	if errors.Is(err, ErrNoTopic) || err == nil && len(masters) == 0 {
		err = fmt.Errorf("%w %q", ErrNoCluster, c.config.Cluster)
	}
	return masters, err
}

func mastersIn(route protocol.Route) (masters []Master) {
	for _, group := range route.Brokers {
		m := Master{Cluster: group.Cluster, Name: group.Name, Address: group.Addresses[protocol.MasterID]}
		for _, share := range route.Queues {
			if share.BrokerName == group.Name {
				m.Queues = int(min(share.ReadQueues, share.WriteQueues))
			}
		}
		masters = append(masters, m)
	}
	slices.SortFunc(masters, func(a, b Master) int { return cmp.Compare(a.Name, b.Name) })
	return masters
}
