package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

type (
	// OverviewQuery narrows an Overview, or asks for more.
	OverviewQuery = protocol.OverviewQuery
	// Sample is a moment of the last quarter of an hour.
	Sample = protocol.Sample
	// ProducerGroup sums up a producer group's undecided messages.
	ProducerGroup = protocol.ProducerGroup
)

// BrokerOverview is one broker group at a glance. Times are epoch milliseconds.
type BrokerOverview struct {
	Broker string `json:"broker"`
	protocol.Overview
}

// Overview is the cluster at a glance, by broker group.
type Overview []BrokerOverview

// Overview returns the topics, groups and held messages of each broker group. With a topic that none has, it returns ErrNoTopic.
func (c *Client) Overview(ctx context.Context, query OverviewQuery) (all Overview, err error) {
	masters, err := c.mastersOf(ctx, query.Topic)
	if err != nil {
		return nil, err
	}
	_, err = onEach(masters, func(m Master) error {
		o := BrokerOverview{Broker: m.Name}
		err := c.ask(ctx, m, protocol.GetOverview, query, &o.Overview)
		if err == nil {
			all = append(all, o)
		}
		return skipIf(err, protocol.NoTopic)
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%w %q", ErrNoTopic, query.Topic)
	}
	return all, err
}

// TopicSummary is a topic over all broker groups.
type TopicSummary struct {
	Name       string   `json:"topic"`
	Brokers    []string `json:"brokers"`
	Queues     int      `json:"queues"`
	Messages   int64    `json:"messages"`
	PerSecond  float64  `json:"perSecond"`
	OpenHalves int      `json:"openHalves"`
	Groups     []string `json:"groups"` // that read it
	Lag        int64    `json:"lag"`    // of the group that is furthest behind
}

// IsInternal reports whether the topic holds a group's retries or dead letters, or clients' traces.
func (t TopicSummary) IsInternal() bool {
	return protocol.IsGroupTopic(t.Name) || t.Name == protocol.TraceTopic
}

// Topics returns the topics, by name.
func (o Overview) Topics() []TopicSummary {
	topics, lags := map[string]TopicSummary{}, map[[2]string]int64{}
	for _, b := range o {
		for _, t := range b.Topics {
			s := topics[t.Name]
			s.Name, s.Brokers, s.Queues = t.Name, append(s.Brokers, b.Broker), s.Queues+int(max(t.ReadQueues, t.WriteQueues))
			s.Messages, s.PerSecond, s.OpenHalves = s.Messages+t.Messages, s.PerSecond+t.Sent.PerSecond, s.OpenHalves+t.OpenHalves
			topics[t.Name] = s
		}
		for _, g := range b.Groups {
			for _, p := range g.Topics {
				if s, known := topics[p.Topic]; known {
					lags[[2]string{g.Group, p.Topic}] += p.Lag
					s.Groups, s.Lag = union(s.Groups, g.Group), max(s.Lag, lags[[2]string{g.Group, p.Topic}])
					topics[p.Topic] = s
				}
			}
		}
	}
	return inOrder(topics)
}

// GroupSummary is a consumer group over all broker groups.
type GroupSummary struct {
	Name        string     `json:"group"`
	Members     []string   `json:"members"` // client ids
	Topics      []string   `json:"topics"`  // but for that of its retries
	Lag         int64      `json:"lag"`
	PerSecond   float64    `json:"perSecond"`
	DeadLetters int        `json:"deadLetters"`
	Flags       []FlagKind `json:"flags"`
}

// Groups returns the consumer groups, by name.
func (o Overview) Groups() []GroupSummary {
	groups := map[string]GroupSummary{}
	for _, b := range o {
		for _, g := range b.Groups {
			s := groups[g.Group]
			s.Name, s.Lag, s.DeadLetters, s.Flags = g.Group, s.Lag+g.Lag, s.DeadLetters+g.DeadLetters, union(s.Flags, g.FlagKinds()...)
			for _, m := range g.Members {
				s.Members = union(s.Members, m.ClientID)
			}
			for _, p := range g.Topics {
				if s.PerSecond += p.Served.PerSecond; p.Topic != protocol.RetryPrefix+g.Group {
					s.Topics = union(s.Topics, p.Topic)
				}
			}
			groups[g.Group] = s
		}
	}
	return inOrder(groups)
}

// Totals are an Overview's sums.
type Totals struct {
	SentPerSecond                   float64
	Lag                             int64
	OpenHalves, Parked, LateCommits int
	Timers, DeadLetters             int
}

// Totals sums up the cluster.
func (o Overview) Totals() (t Totals) {
	for _, b := range o {
		t.Timers += b.Timers
		for _, topic := range b.Topics {
			t.SentPerSecond += topic.Sent.PerSecond
		}
		for _, g := range b.Groups {
			t.Lag, t.DeadLetters = t.Lag+g.Lag, t.DeadLetters+g.DeadLetters
		}
		for _, p := range b.Producers {
			t.OpenHalves, t.Parked, t.LateCommits = t.OpenHalves+p.Open, t.Parked+p.Parked, t.LateCommits+p.Late
		}
	}
	return t
}

// History adds up the masters' samples, counting back from the latest of each. One that took over lately has fewer.
func (o Overview) History() (sums []Sample) {
	for _, b := range o {
		more := slices.Clone(b.History)
		if len(more) > len(sums) {
			sums, more = more, sums
		}
		for i, s := range more {
			sum := &sums[len(sums)-len(more)+i]
			sum.SentPerSecond, sum.ServedPerSecond, sum.Lag = sum.SentPerSecond+s.SentPerSecond, sum.ServedPerSecond+s.ServedPerSecond, sum.Lag+s.Lag
		}
	}
	return sums
}

// union adds values to a sorted set.
func union[T cmp.Ordered](set []T, values ...T) []T {
	for _, value := range values {
		if i, has := slices.BinarySearch(set, value); !has {
			set = slices.Insert(set, i, value)
		}
	}
	return set
}

func inOrder[T any](byName map[string]T) []T {
	values := make([]T, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}
