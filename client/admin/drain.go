package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// DefaultQuiet outlasts the 30 s for which stock producers keep a route.
const DefaultQuiet = 35 * time.Second

type (
	// DrainStatus is what a broker group still holds.
	DrainStatus = protocol.DrainStatus
	// Topic is a topic's settings on one broker group.
	Topic = protocol.Topic
	// Unread names a topic that has messages which a consumer group, or if that is empty anybody, has yet to read.
	Unread = protocol.Unread
)

// TopicCopy is a topic of a draining broker group that another, which is named, lacked.
type TopicCopy struct {
	Broker string `json:"broker"`
	Topic  string `json:"topic"`
}

// DrainStatus returns what a broker group holds, whether or not it is draining.
func (c *Client) DrainStatus(ctx context.Context, name string) (DrainStatus, error) {
	return c.askDrain(ctx, name, nil)
}

// PlanDrain makes the checks of StartDrain and returns the topics that it would create. It changes nothing.
func (c *Client) PlanDrain(ctx context.Context, name string) ([]TopicCopy, error) {
	return c.spreadTopics(ctx, name, true)
}

// StartDrain creates a broker group's topics on the cluster's other groups where they are missing, and
// then takes it out of producers' routes. It returns the topics created, or else ErrLastGroup.
func (c *Client) StartDrain(ctx context.Context, name string) ([]TopicCopy, error) {
	copies, err := c.spreadTopics(ctx, name, false)
	if err == nil {
		_, err = c.askDrain(ctx, name, new(true))
	}
	return copies, err
}

// UndoDrain offers a broker group to producers again.
func (c *Client) UndoDrain(ctx context.Context, name string) error {
	_, err := c.askDrain(ctx, name, new(false))
	return err
}

// AwaitDrained waits until a draining broker group holds nothing, and has had no send for longer than quiet.
// That counts from this call at the earliest, since a producer that was idle may still have the old route.
// About once a second it tells waiting what it found. It outlasts failures and changes of master.
func (c *Client) AwaitDrained(ctx context.Context, name string, quiet time.Duration, waiting func(DrainStatus, error)) error {
	began, undone := time.Now(), false
	err := poll(ctx, slowPoll, func() error {
		status, err := c.DrainStatus(ctx, name)
		status.QuietMillis = min(status.QuietMillis, time.Since(began).Milliseconds())
		held := len(status.Unread) + status.OpenHalves + status.Timers + status.DeadLetters + status.Handoffs
		if undone = err == nil && !status.Draining; undone {
			return nil
		}
		if err == nil && held == 0 && status.QuietMillis > quiet.Milliseconds() {
			// A producer with an old route may have created a topic here meanwhile.
			if _, err = c.spreadTopics(ctx, name, false); err == nil {
				return nil
			}
		}
		if ctx.Err() == nil {
			waiting(status, err)
		}
		return errors.Join(fmt.Errorf("%s is still draining", name), err)
	})
	if undone {
		return fmt.Errorf("%s is no longer draining", name)
	}
	return err
}

func (c *Client) askDrain(ctx context.Context, name string, draining *bool) (status DrainStatus, err error) {
	group, err := c.BrokerGroup(ctx, name)
	if err == nil {
		err = c.askOne(ctx, group.master(), protocol.Drain, protocol.DrainRequest{Draining: draining}, &status)
	}
	return status, err
}

// spreadTopics sees to it that the groups that stay have the topics of the one that is named.
func (c *Client) spreadTopics(ctx context.Context, name string, dryRun bool) ([]TopicCopy, error) {
	group, err := c.BrokerGroup(ctx, name)
	if err != nil {
		return nil, err
	}
	heirs, err := c.heirsOf(ctx, group.Cluster, name)
	if err != nil {
		return nil, err
	}
	wanted, err := c.topicsOf(ctx, group.master())
	if err != nil {
		return nil, &BrokerError{Broker: name, Address: group.master().Address, Err: err}
	}
	return c.CopyTopics(ctx, heirs, wanted, dryRun)
}

// CopyTopics creates topics on the broker groups that lack them, and returns what it created or, in a dry run, would.
func (c *Client) CopyTopics(ctx context.Context, heirs []Master, wanted []Topic, dryRun bool) (copies []TopicCopy, err error) {
	_, err = onEach(heirs, func(m Master) error {
		has, err := c.topicsOf(ctx, m)
		if err != nil {
			return err
		}
		for _, topic := range wanted {
			if protocol.IsGroupTopic(topic.Name) || slices.ContainsFunc(has, func(t protocol.Topic) bool { return t.Name == topic.Name }) {
				continue
			}
			if !dryRun {
				if err := c.saveTopic(ctx, m, topic); err != nil {
					return err
				}
			}
			copies = append(copies, TopicCopy{Broker: m.Name, Topic: topic.Name})
		}
		return nil
	})
	return copies, err
}

func (c *Client) topicsOf(ctx context.Context, m Master) ([]protocol.Topic, error) {
	if m.Address == "" {
		return nil, ErrNoMaster
	}
	var status DrainStatus
	err := c.ask(ctx, m, protocol.Drain, protocol.DrainRequest{}, &status)
	return status.Topics, err
}

// Heirs returns the masters of the cluster's groups that would take the sends of one that leaves, or else ErrLastGroup.
func (c *Client) Heirs(ctx context.Context, leaving string) ([]Master, error) {
	return c.heirsOf(ctx, c.config.Cluster, leaving)
}

func (c *Client) heirsOf(ctx context.Context, cluster, leaving string) (heirs []Master, err error) {
	groups, err := c.statusOf(ctx, cluster)
	for _, g := range groups {
		if g.Name != leaving && !g.Draining {
			heirs = append(heirs, g.master())
		}
	}
	if err == nil && len(heirs) == 0 {
		err = fmt.Errorf("%w of %s", ErrLastGroup, leaving)
	}
	return heirs, err
}
