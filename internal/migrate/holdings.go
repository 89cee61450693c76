package migrate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Holding is something that would be lost with the broker. Where RocketMQ's books leave doubt, its Count is the most that it can be.
type Holding struct {
	Kind    Kind      `json:"kind"`
	Count   int64     `json:"count"`
	Topic   string    `json:"topic,omitempty"`
	Group   string    `json:"group,omitempty"` // empty for messages that no group reads
	LastDue time.Time `json:"lastDue,omitzero"`
}

// Kind is a kind of Holding.
type Kind string

// The kinds.
const (
	Unread      Kind = "unread"
	Untracked   Kind = "untracked" // the group subscribes but has no offsets on the broker, as when it broadcasts
	Retries     Kind = "retries"
	Popped      Kind = "popped" // pops, each of several messages, that may not have been acknowledged
	OpenHalves  Kind = "open-transactions"
	Abandoned   Kind = "abandoned-transactions" // they ran out of checks
	Delayed     Kind = "delayed"                // by a level, as retries are too
	Timers      Kind = "timers"
	DeadLetters Kind = "dead-letters"
)

// survey is one pass over what a master holds.
type survey struct {
	*master
	source  *Source
	offsets offsetTable

	holdings []Holding
	stored   int64 // the sum of the queues' ends, which grows whenever a message arrives or moves
}

func (s *Source) survey(ctx context.Context, m *master) (*survey, error) {
	offsets, err := m.offsets(ctx)
	v := &survey{master: m, source: s, offsets: offsets}
	for _, count := range []func(context.Context) error{v.countTopics, v.countDelayed, v.countTimers} {
		if err == nil {
			err = count(ctx)
		}
	}
	slices.SortFunc(v.holdings, func(a, b Holding) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Group, b.Group))
	})
	return v, err
}

// add merges a holding into one that differs only in its count and time.
func (v *survey) add(h Holding) {
	if h.Count == 0 || v.source.ignores(h.Topic, h.Group) {
		return
	}
	for i := range v.holdings {
		if same := &v.holdings[i]; same.Kind == h.Kind && same.Topic == h.Topic && same.Group == h.Group {
			if same.Count += h.Count; h.LastDue.After(same.LastDue) {
				same.LastDue = h.LastDue
			}
			return
		}
	}
	v.holdings = append(v.holdings, h)
}

func (v *survey) countTopics(ctx context.Context) error {
	for _, topic := range v.topics.names() {
		if settings := v.topics.Topics[topic]; v.source.ignores(topic) || max(settings.ReadQueues, settings.WriteQueues) == 0 {
			continue
		}
		queues, err := v.queuesOf(ctx, topic)
		if err != nil {
			return err
		}
		for _, q := range queues {
			v.stored += q.end
		}
		switch {
		case topic == halfTopic:
			v.add(Holding{Kind: OpenHalves, Count: unread(queues, v.offsets.of(topic, halfGroup))})
		case strings.HasPrefix(topic, popLogPrefix):
			err = v.countPopped(ctx, queues)
		case !isInternal(topic) && topic != v.replyTopic() && unread(queues, nil) > 0:
			err = v.countUnread(ctx, topic, queues)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unread(queues []queue, offsets map[int32]int64) (count int64) {
	for _, q := range queues {
		count += q.countFrom(offsets[q.id])
	}
	return count
}

// countUnread counts for each group that has an offset in a topic or subscribes to it. With none, nobody has read it.
func (v *survey) countUnread(ctx context.Context, topic string, queues []queue) error {
	var readers protocol.GroupList
	if err := v.ask(ctx, protocol.GroupsOfTopic, &readers, remoting.Text("topic", topic)); err != nil {
		return err
	}
	groups := slices.DeleteFunc(readers.Groups, isBuiltInGroup)
	if len(groups) == 0 {
		groups = []string{""}
	}
	for _, group := range groups {
		kind, offsets := Unread, v.offsets.of(topic, group)
		switch {
		case topic == abandonedTopic:
			kind = Abandoned
		case strings.HasPrefix(topic, protocol.DeadLetterPrefix):
			kind = DeadLetters
		case strings.HasPrefix(topic, protocol.RetryPrefix):
			kind = Retries
		case group != "" && len(offsets) == 0:
			kind = Untracked
		}
		v.add(Holding{Kind: kind, Count: unread(queues, offsets), Topic: topic, Group: group})
	}
	return nil
}

// countPopped counts the pops that are due and have yet to be dealt with. A popping group's own offset is past them.
func (v *survey) countPopped(ctx context.Context, queues []queue) error {
	for _, q := range queues {
		var next int64
		if last, known := v.offsets.of(q.topic, popLogGroup)[q.id]; known {
			next = last + 1
		}
		err := v.read(ctx, q, next, func(m *message.Message) {
			if m.Properties.Get(message.PropertyTag) == popTag {
				v.add(Holding{Kind: Popped, Count: 1})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *survey) countDelayed(ctx context.Context) error {
	var delivered struct {
		Offsets map[int32]int64 `json:"offsetTable"` // by level
	}
	if err := v.ask(ctx, protocol.DelayOffsets, &delivered); err != nil {
		return err
	}
	levels := max(v.topics.Topics[delayTopic].ReadQueues, int32(len(strings.Fields(v.settings["messageDelayLevel"]))))
	for id := range levels {
		q, err := v.queue(ctx, delayTopic, id)
		if err != nil {
			return err
		}
		v.add(Holding{Kind: Delayed, Count: q.countFrom(delivered.Offsets[id+1])})
	}
	return nil
}
