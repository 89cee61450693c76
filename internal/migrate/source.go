// Package migrate moves the work of a broker group from Apache RocketMQ to EscrowMQ.
//
// No message is copied. The old group's topics and consumer groups are made on the new ones (copy.go), the
// NameServers stop offering it to producers, and it is watched (watch.go) until its consumers have emptied it.
// It is only ever read from, with the requests of RocketMQ's own tools and slaves.
package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/magiconair/properties"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Source is a broker group of RocketMQ that is to be replaced. It is for one goroutine.
type Source struct {
	// Broker is its brokerName, or the host:port of its master if that is not registered with the cluster.
	Broker string
	// Cluster is where its work goes.
	Cluster *admin.Client
	// Ignore names the topics and consumer groups that are left behind.
	Ignore []string
	// ReadTimers, if it is set, is told each time that more of the broker's timers have been read.
	ReadTimers func(count int)

	timers timerLog
}

func (s *Source) ignores(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name != "" && slices.Contains(s.Ignore, name) })
}

// master is a connection to a Source's master, with what that was set up with when it was made.
type master struct {
	link
	name     string
	settings map[string]string
	topics   topicTable
}

// visit connects to whichever broker is the master now.
func (s *Source) visit(ctx context.Context, do func(*master) error) error {
	address, err := s.masterAddress(ctx)
	if err != nil {
		return err
	}
	return withLink(ctx, s.Cluster, s.Broker, address, func(l link) error {
		m := &master{link: l}
		if err := m.readSetUp(ctx); err != nil {
			return err
		}
		return do(m)
	})
}

func (s *Source) masterAddress(ctx context.Context) (string, error) {
	if protocol.IsHostAndPort(s.Broker) {
		return s.Broker, nil
	}
	groups, err := s.Cluster.StockGroups(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, g := range groups {
		if names = append(names, g.Name); g.Name != s.Broker {
			continue
		}
		if address, has := g.Addresses[protocol.MasterID]; has {
			return address, nil
		}
		return "", fmt.Errorf("%s has no master that could say what it holds: start it again", g.Name)
	}
	return "", fmt.Errorf("%q is not among the brokers of RocketMQ that the NameServers know, which are %q: "+
		"one registers up to 30 s after a NameServer starts", s.Broker, names)
}

func (m *master) readSetUp(ctx context.Context) error {
	if m.ask(ctx, protocol.GetBrokerStatus, nil) == nil {
		return protocol.Errorf(protocol.IllegalOperation, "it runs EscrowMQ: empty it with 'escrowmq cluster drain'")
	}
	reply, err := m.call(ctx, remoting.NewRequest(protocol.BrokerConfig, nil))
	if err != nil {
		return err
	}
	settings, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(reply.Body)
	if err != nil {
		return err
	}
	if m.settings = settings.Map(); m.settings["brokerId"] != "0" {
		return protocol.Errorf(protocol.IllegalOperation, "it is a slave: name its master")
	}
	m.name = m.settings["brokerName"]
	return cmp.Or(m.ask(ctx, protocol.TopicConfigs, &m.topics), m.topics.check())
}
