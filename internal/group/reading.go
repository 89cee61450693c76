package group

import (
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// toolGroups are the groups under which RocketMQ's tools look at messages.
var toolGroups = []string{"TOOLS_CONSUMER", "__MONITOR_CONSUMER", "SELF_TEST_C_GROUP"}

// IsTool reports whether a group only looks at messages: retention never waits for it, and nothing expires for it.
func IsTool(name string) bool { return slices.Contains(toolGroups, name) }

// Reading is how far a group has read a queue.
type Reading struct {
	Group, Topic string
	Queue        consumequeue.ID
	Offset       int64 // 0 if it has stored none
	Released     bool  // retention does not wait for it
}

// Readings returns what retention must consider: for each clustering group with stored offsets,
// every queue of each topic that it has an offset in or subscribes to, and of its retry topic.
func (t *Table) Readings(topics *topic.Table) (readings []Reading) {
	for name, g := range t.groups {
		if IsTool(name) || g.deleted {
			continue
		}
		for topicName, held := range g.topics(topics) {
			for id := int32(0); ; id++ {
				queue, exists := topics.Get(topicName).Queue(id)
				if !exists {
					break
				}
				readings = append(readings, Reading{
					Group: name, Topic: topicName, Queue: queue, Offset: g.offsets[queue].offset, Released: !held,
				})
			}
		}
	}
	return readings
}

// topics returns the topics that g reads, and whether retention waits for it in each.
func (g *group) topics(all *topic.Table) map[string]bool {
	held, holdsAny := map[string]bool{}, false
	for queue, at := range g.offsets {
		name := all.NameOf(queue).Topic
		held[name], holdsAny = held[name] || !at.released, holdsAny || !at.released
	}
	expected := append(slices.Clip(g.consumer.Subscriptions), protocol.Subscription{Topic: protocol.RetryPrefix + g.consumer.Group})
	for _, subscription := range expected {
		if _, known := held[subscription.Topic]; !known && len(g.offsets) > 0 {
			held[subscription.Topic] = holdsAny
		}
	}
	return held
}

// ApplyRelease stops retention from waiting for a group.
func (t *Table) ApplyRelease(r *record.Release, topics *topic.Table) {
	g := t.ensure(r.Group)
	if queue, exists := topics.Get(r.Topic).Queue(0); exists {
		at := g.offsets[queue] // A topic that it only subscribes to needs a place to carry the mark.
		g.offsets[queue] = at
	}
	for queue, at := range g.offsets {
		if r.Topic == "" || topics.NameOf(queue).Topic == r.Topic {
			at.released = true
			g.offsets[queue] = at
		}
	}
}

// Discarded returns how many messages retention has taken from a group unread.
func (t *Table) Discarded(name string) int64 {
	if g := t.groups[name]; g != nil {
		return g.discarded
	}
	return 0
}

// ApplyTrim counts what a Trim discards.
func (t *Table) ApplyTrim(r *record.Trim) {
	for _, d := range r.Discarded {
		t.ensure(d.Group).discarded += d.Count
	}
}
