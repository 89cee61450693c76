package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

type (
	// GroupStatus is what one broker group knows of a consumer group.
	GroupStatus = protocol.GroupStatus
	// GroupSettings say how a consumer group's messages are retried. Nil stands for the default.
	GroupSettings = protocol.GroupSettings
	// GroupMember is a live member of a consumer group.
	GroupMember = protocol.GroupMember
	// Subscription is what a member wants of one topic.
	Subscription = protocol.Subscription
	// Flag is something about a group that needs an operator's attention.
	Flag = protocol.Flag
	// FlagKind names a kind of Flag.
	FlagKind = protocol.FlagKind
)

// The kinds of Flag.
const (
	FlagBadFilter         = protocol.FlagBadFilter
	FlagFiltersDiffer     = protocol.FlagFiltersDiffer
	FlagTopicsDiffer      = protocol.FlagTopicsDiffer
	FlagDuplicateClientID = protocol.FlagDuplicateClientID
	FlagHoldsSegments     = protocol.FlagHoldsSegments
	FlagPaused            = protocol.FlagPaused
)

// GroupOnBroker is a consumer group's status on the broker group named.
type GroupOnBroker struct {
	Broker string `json:"broker"`
	GroupStatus
}

// Group returns a consumer group's status on each broker group that knows it, or else ErrNoGroup.
func (c *Client) Group(ctx context.Context, group string) ([]GroupOnBroker, error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := c.groupOn(ctx, masters, group)
	if err == nil && len(statuses) == 0 {
		err = errNoGroup(group)
	}
	return statuses, err
}

func (c *Client) groupOn(ctx context.Context, masters []Master, group string) (statuses []GroupOnBroker, err error) {
	_, err = onEach(masters, func(m Master) error {
		status := GroupOnBroker{Broker: m.Name}
		err := c.ask(ctx, m, protocol.GetGroup, protocol.GroupRef{Group: group}, &status.GroupStatus)
		if err == nil {
			statuses = append(statuses, status)
		}
		return skipIf(err, protocol.NoGroup)
	})
	return statuses, err
}

// UpdateGroup lets change edit each broker group's settings for a consumer group, which need not
// exist yet, and returns the names of those that stored them. One that does not know the group
// starts from the settings of one that does. Nothing is changed unless all of them can be read.
// Of two updates at the same moment, one may be lost.
func (c *Client) UpdateGroup(ctx context.Context, group string, change func(*GroupSettings)) ([]string, error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := c.groupOn(ctx, masters, group)
	if err != nil {
		return nil, err
	}
	return onEach(masters, func(m Master) error {
		var settings GroupSettings
		if len(statuses) > 0 {
			own := slices.IndexFunc(statuses, func(s GroupOnBroker) bool { return s.Broker == m.Name })
			settings = cloneSettings(statuses[max(own, 0)].GroupSettings)
		}
		change(&settings)
		settings.Group = group
		return c.ask(ctx, m, protocol.UpdateGroup, settings, nil)
	})
}

// PauseGroup keeps a consumer group's members from getting messages, or lets them go on. It returns ErrNoGroup for an unknown one.
func (c *Client) PauseGroup(ctx context.Context, group string, paused bool) ([]string, error) {
	if _, err := c.Group(ctx, group); err != nil {
		return nil, err
	}
	return c.UpdateGroup(ctx, group, func(settings *GroupSettings) { settings.Paused = paused })
}

func cloneSettings(s GroupSettings) GroupSettings {
	if s.RetryDelays = slices.Clone(s.RetryDelays); s.MaxRetries != nil {
		s.MaxRetries = new(*s.MaxRetries)
	}
	return s
}

// ReleaseGroup lets retention delete what a consumer group has not read of a topic or, if topic
// is empty, of any. It returns the names of the broker groups that released it, or else ErrNoGroup.
func (c *Client) ReleaseGroup(ctx context.Context, group, topic string) ([]string, error) {
	masters, err := c.mastersOf(ctx, topic)
	if err != nil {
		return nil, err
	}
	return onKnowing(masters, group, func(m Master) error {
		return c.ask(ctx, m, protocol.ReleaseGroup, protocol.GroupRef{Group: group, Topic: topic}, nil)
	})
}

// ResetGroup moves a consumer group, running or not, to the first messages that entered a topic's queues at or after a time.
// The zero time stands for the queues' ends. It returns the names of the broker groups where that was done.
func (c *Client) ResetGroup(ctx context.Context, group, topic string, to time.Time) ([]string, error) {
	masters, err := c.MastersOrMissing(ctx, topic)
	if err != nil {
		return nil, err
	}
	request := remoting.NewRequest(protocol.ResetOffsets, nil, remoting.Text("group", group), remoting.Text("topic", topic),
		remoting.Int("timestamp", cmp.Or(bound(to), -1)), remoting.Text("isForce", "true"))
	return onKnowing(masters, group, func(m Master) error { return c.call(ctx, m.Address, request, nil) })
}

// DeleteGroup deletes a consumer group with its offsets, its settings and its pending retries. Its dead letters stay.
// It returns the names of the broker groups that knew it. While it has members, it returns ErrInUse.
func (c *Client) DeleteGroup(ctx context.Context, group string) ([]string, error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := c.groupOn(ctx, masters, group)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(statuses, func(s GroupOnBroker) bool { return len(s.Members) > 0 }) {
		return nil, fmt.Errorf("%w: they would bring %s back as a new group", ErrInUse, group)
	}
	return onKnowing(masters, group, func(m Master) error {
		if !slices.ContainsFunc(statuses, func(s GroupOnBroker) bool { return s.Broker == m.Name }) {
			return errSkipped
		}
		if err := c.deleteTopicOn(ctx, m, protocol.RetryPrefix+group); err != nil {
			return err
		}
		return c.call(ctx, m.Address, remoting.NewRequest(protocol.DeleteGroup, nil,
			remoting.Text("groupName", group), remoting.Text("cleanOffset", "true")), nil)
	})
}

// onKnowing is onEach for the masters that know a consumer group. If none does, it returns ErrNoGroup.
func onKnowing(masters []Master, group string, do func(Master) error) ([]string, error) {
	done, err := onEach(masters, func(m Master) error { return skipIf(do(m), protocol.NoGroup) })
	if err == nil && len(done) == 0 {
		err = errNoGroup(group)
	}
	return done, err
}

func errNoGroup(group string) error { return fmt.Errorf("%w %q", ErrNoGroup, group) }
