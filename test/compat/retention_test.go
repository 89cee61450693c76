package compat

import (
	"strconv"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// backlog is how many messages of 1 KiB fillBacklog sends. They take several segments.
const backlog = 200

// onQuickRetention is for a test in which messages are kept for a second, unless its settings say otherwise.
func onQuickRetention(t *testing.T, settings rig.Settings) *scene {
	t.Helper()
	failsOnRocketMQ(t, "it keeps messages for whole hours, and then deletes them whether or not they were read")
	return onOwnCluster(t, rig.Settings{
		"mappedFileSizeCommitLog": "16384", "fileReservedTime": "1s", "retentionSchedule": "@every 1s",
	}.With(settings))
}

// fillBacklog first gives each of the groups an offset at the start of the queue.
func (s *scene) fillBacklog(groups ...string) []string {
	s.t.Helper()
	for _, group := range groups {
		s.client.Do(wire.WriteOffset(group, s.topic, 0, 0))
	}
	bodies := numbered(strings.Repeat("x", 1<<10), backlog)
	s.fill(bodies...)
	return bodies
}

func TestRetentionWaitsUntilAGroupHasRead(t *testing.T) {
	s := onQuickRetention(t, nil)
	bodies := s.fillBacklog(s.group)
	wantMention(t, "the flag", s.client.AwaitFlag(s.group, protocol.FlagHoldsSegments), s.topic)
	rig.Eventually(t, func() error { return atLeast("alerts", strings.Count(s.broker.Log(), "the group "+s.group), 1) })

	s.wantConsumed(s.consumer(s.group, "*"), bodies...)
	s.client.AwaitDeleted(s.topic, backlog)
	s.client.AwaitNoFlags(s.group)
	want(t, "the number discarded", s.client.Group(s.group).DiscardedUnread, 0)
}

func TestReleasedGroupNoLongerHoldsSegments(t *testing.T) {
	s := onQuickRetention(t, nil)
	other := newName("group")
	s.fillBacklog(s.group, other)
	s.client.Do(wire.WriteOffset(other, s.topic, 0, backlog/2))
	s.client.AwaitFlag(s.group, protocol.FlagHoldsSegments)

	s.client.Do(wire.JSON(protocol.ReleaseGroup, protocol.GroupRef{Group: s.group}))
	s.client.AwaitDeleted(s.topic, 1)
	s.client.AwaitNoFlags(s.group)
	s.client.AwaitFlag(other, protocol.FlagHoldsSegments)
	want(t, "what the other group has left", len(s.client.Read(wire.Pull{Topic: s.topic, Offset: backlog / 2})), backlog/2)

	s.client.Do(wire.WriteOffset(other, s.topic, 0, backlog))
	s.client.AwaitDeleted(s.topic, backlog)
	want(t, "the number discarded", s.client.Group(s.group).DiscardedUnread, backlog)
}

func TestRetentionDoesNotWaitForATool(t *testing.T) {
	s := onQuickRetention(t, nil)
	s.fillBacklog(toolGroup)
	s.client.AwaitDeleted(s.topic, backlog)
}

func TestDiscardingUnreadMessagesIsCounted(t *testing.T) {
	s := onQuickRetention(t, rig.Settings{"retentionDiscardsUnread": "true"})
	s.fillBacklog(s.group)
	s.client.AwaitDeleted(s.topic, backlog)
	want(t, "the number discarded", s.client.Group(s.group).DiscardedUnread, backlog)
	s.restart((*rig.Server).Kill)
	want(t, "the number discarded, after a restart", s.client.Group(s.group).DiscardedUnread, backlog)
}

func TestRetentionBySizeKeepsTheNewest(t *testing.T) {
	const limitKiB = 100
	s := onQuickRetention(t, rig.Settings{"fileReservedTime": "72", "retentionBytes": strconv.Itoa(limitKiB << 10)})
	bodies := s.fillBacklog()
	s.client.AwaitDeleted(s.topic, backlog-limitKiB)
	const kept = limitKiB / 2 // Records are larger than their bodies, and whole segments go.
	wantSame(t, "the newest", wire.Bodies(s.client.Read(wire.Pull{Topic: s.topic, Offset: backlog - kept})), bodies[backlog-kept:])
}

func TestConsumersStartAfterWhatRetentionTook(t *testing.T) {
	s := onQuickRetention(t, nil)
	s.fillBacklog()
	s.client.AwaitDeleted(s.topic, backlog)
	s.client.Do(wire.WriteOffset(newName("holder"), s.topic, 0, backlog))
	s.fill("new")

	pulled := s.client.Pull(wire.Pull{Topic: s.topic})
	want(t, "the code", pulled.Code, protocol.OffsetMoved)
	want(t, "next, min and max", [3]int64{pulled.Next, pulled.Min, pulled.Max}, [3]int64{backlog, backlog, backlog + 1})
	want(t, "a new group's offset", s.groupOffset(), wire.NoOffset)
	want(t, "a new group's offset in its retries", s.client.GroupOffset(s.group, s.retryTopic(), 0), 0)

	// Sent to offset 0, a consumer that reads from the first would stall until its next rebalance.
	inbox := s.consumer(s.group, "*")
	want(t, "the offset of a group that reads from the first", s.groupOffset() >= backlog, true)
	s.wantConsumed(inbox, "new")
}
