package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// CreateTopic gives a topic that many queues on every broker group of the cluster, and returns the
// names of those that have it. It never changes a topic that exists: if that has another number of
// queues, the error is ErrTopicDiffers. It works on Apache RocketMQ too.
func (c *Client) CreateTopic(ctx context.Context, topic string, queues int) ([]string, error) {
	masters, err := c.clusterMasters(ctx)
	if err != nil {
		return nil, err
	}
	existing, err := c.Masters(ctx, topic)
	if err != nil && !errors.Is(err, ErrNoTopic) {
		return nil, err
	}
	has := map[string]bool{}
	for _, m := range existing {
		if has[m.Name] = true; m.Queues != queues {
			return nil, fmt.Errorf("%w: %s has %d on %s", ErrTopicDiffers, topic, m.Queues, m.Name)
		}
	}
	if queues != int(int32(queues)) {
		return nil, fmt.Errorf("a topic cannot have %d queues", queues)
	}
	settings := protocol.Topic{Name: topic, ReadQueues: int32(queues), WriteQueues: int32(queues), Perm: protocol.PermReadWrite}
	return onEach(masters, func(m Master) error {
		if has[m.Name] {
			return nil
		}
		return c.saveTopic(ctx, m, settings)
	})
}

func (c *Client) saveTopic(ctx context.Context, m Master, topic protocol.Topic) error {
	return c.call(ctx, m.Address, remoting.NewRequest(protocol.UpdateTopic, nil,
		remoting.Text("topic", topic.Name),
		remoting.Text("defaultTopic", protocol.AutoCreateTopic),
		remoting.Int("readQueueNums", topic.ReadQueues),
		remoting.Int("writeQueueNums", topic.WriteQueues),
		remoting.Int("perm", topic.Perm),
		remoting.Text("topicFilterType", "SINGLE_TAG"),
		remoting.Text("order", "false"),
	), nil)
}

// SetTopicExpiry sets how long the messages sent to a topic from now on may wait for a consumer
// before they become its dead letters. Zero means for ever. It returns the names of the broker
// groups that stored the setting.
func (c *Client) SetTopicExpiry(ctx context.Context, topic string, expiry time.Duration) ([]string, error) {
	if expiry != 0 && expiry < time.Millisecond {
		return nil, fmt.Errorf("an expiry must be 0, for never, or at least 1ms, not %v", expiry)
	}
	masters, err := c.MastersOrMissing(ctx, topic)
	if err != nil {
		return nil, err
	}
	return onEach(masters, func(m Master) error {
		return c.ask(ctx, m, protocol.SetTopicExpiry, protocol.TopicExpiry{Topic: topic, Millis: expiry.Milliseconds()}, nil)
	})
}

// DeleteTopic deletes a topic with its messages and its timers, and returns the names of the broker groups that had it.
// Nothing is deleted while any of them has an undecided message for it.
func (c *Client) DeleteTopic(ctx context.Context, topic string) ([]string, error) {
	if err := protocol.CheckTopicName(topic); err != nil {
		return nil, err
	}
	overview, err := c.Overview(ctx, OverviewQuery{Topic: topic})
	if err != nil {
		return nil, err
	}
	if open := overview.Topics()[0].OpenHalves; open > 0 {
		return nil, fmt.Errorf("%w: %s has %d", ErrUndecided, topic, open)
	}
	masters, err := c.MastersOrMissing(ctx, topic)
	if err != nil {
		return nil, err
	}
	return onEach(masters, func(m Master) error { return c.deleteTopicOn(ctx, m, topic) })
}

func (c *Client) deleteTopicOn(ctx context.Context, m Master, topic string) error {
	return c.call(ctx, m.Address, remoting.NewRequest(protocol.DeleteTopic, nil, remoting.Text("topic", topic)), nil)
}
