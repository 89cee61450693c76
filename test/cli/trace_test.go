package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func order(key string) wire.Message {
	m := keyed(key)
	m.Topic, m.Body, m.Group = topic, key, "shop"
	return m
}

// told sums up each story of a trace as "outcome: events / group=state".
func (c *cluster) told(args ...string) string {
	c.t.Helper()
	var stories []string
	for _, s := range decoded[admin.Trace](c, append([]string{"trace"}, args...)...).Stories {
		text := string(s.Outcome) + ":"
		for _, e := range s.Events {
			text += " " + e.Kind
		}
		for _, g := range s.Groups {
			text += fmt.Sprintf(" / %s=%s", g.Group, g.State)
		}
		stories = append(stories, text)
	}
	return strings.Join(stories, "; ")
}

func (c *cluster) wantTold(want string, args ...string) {
	c.t.Helper()
	if got := c.told(args...); got != want {
		c.t.Fatalf("%q tells\n%s, want\n%s", args, got, want)
	}
}

func (c *cluster) awaitTold(want, key string) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		if got := c.told(key); got != want {
			return fmt.Errorf("told %s, want %s", got, want)
		}
		return nil
	})
}

func TestTraceTellsWhoDecidedATransaction(t *testing.T) {
	c := startCluster(t)
	c.fails("It never reached a broker", "trace", "o-1")
	m := order("o-1")
	m.ID, m.BornAt = "ID-1", time.Now()
	half := c.a.SendHalf(m)
	c.a.SendHalf(m)
	c.wantTold("open: stored repeated", "o-1")
	answer := half
	answer.FromCheck = true
	c.a.Do(answer.Rollback())
	c.wantTold("provisional: stored repeated provisional", "ID-1")
	halfID := c.wantOpen(1)[0].OffsetID
	c.a.Do(half.Commit())
	c.a.Call(half.Rollback())
	for _, key := range []string{"o-1", halfID, decoded[admin.Trace](c, "trace", "o-1").Stories[0].OffsetID} {
		if got := strings.Replace(c.told(key), "late-rollback queued", "queued late-rollback", 1); got != "queued: stored repeated provisional committed queued late-rollback" {
			t.Errorf("%s tells %s", key, got)
		}
	}
	c.succeeds("Committed by the producer at 127.0.0.1:", "txn", "show", "o-1")

	c.b.SendHalf(order("o-2"))
	halfID = c.wantOpen(1)[0].OffsetID
	c.succeeds("Rolled back 1", "txn", "rollback", "o-2", "-y")
	c.succeeds("Rolled back for good by the operator ", "trace", halfID)
	if body := c.succeeds("", "message", "get", "o-2", "--raw"); body != "o-2" {
		t.Errorf("the body is %q", body)
	}
}

func TestLateCommitIsKeptAndRepublishedOnce(t *testing.T) {
	c := startCluster(t)
	half, dismissed := c.a.SendHalf(order("o-1")), c.a.SendHalf(order("o-2"))
	c.fails("no open transaction", "txn", "republish", "o-1", "-y")
	for _, h := range []wire.Half{half, dismissed} {
		c.a.Do(h.Rollback())
		c.a.Call(h.Commit())
		c.a.Call(h.Commit())
	}
	c.wantOpen(2, "--late")
	c.wantTold("late-commit: stored rolled-back late-commit late-commit", "o-1")
	c.fails("2 commits came after a final rollback", "doctor")
	c.succeeds("Asking about 0", "txn", "recheck")

	rig.Must(t, c.a.server.Kill())
	rig.Must(t, c.a.server.Start())
	c.a.Client = wire.Dial(t, c.a.server.BrokerAddr)
	c.fails("txn republish", "txn", "commit", "o-1", "-y")
	c.succeeds("Republished 1", "txn", "republish", "o-1", "-y")
	c.succeeds("Rolled back 1", "txn", "rollback", "o-2", "-y")
	c.a.Call(half.Commit())
	c.a.Call(dismissed.Commit())
	c.wantOpen(0)
	if got := wire.Bodies(c.a.Contents(topic)); len(got) != 1 || got[0] != "o-1" {
		t.Errorf("the queue has %q", got)
	}
	c.succeeds("The late commit was dismissed by", "trace", "o-2")
	c.succeeds("Nothing is wrong", "doctor")
}

func TestTraceFollowsDelaysAndDuplicatesAcrossTopics(t *testing.T) {
	c := startCluster(t)
	reminder := order("o-1").After(time.Hour)
	reminder.Topic = "reminders"
	c.a.Send(reminder)
	c.wantTold("scheduled: stored due", "o-1")
	timers := decoded[[]admin.Message](c, "timer", "list", "--key", "o-1")
	c.succeeds("Cancelled 1", "timer", "cancel", "-y", "reminders", timers[0].OffsetID)
	c.a.Send(order("o-1").After(time.Millisecond))
	c.awaitTold("cancelled: stored cancelled; queued: stored queued", "o-1")
	c.wantTold("cancelled: stored cancelled", "o-1", "--topic", "reminders")

	c.a.Send(order("o-2").After(time.Hour))
	c.a.Do(c.a.SendHalf(order("undo").With(message.PropertyCancelsKey, "o-2")).Commit())
	c.succeeds("Cancelled by a transaction of the producer group shop", "trace", "o-2")
	c.wantTold("applied: stored committed", "undo")

	for range 2 {
		c.a.Send(order("o-3").With(message.PropertyDedupKey, "once"))
	}
	c.wantTold("queued: stored queued; duplicate: stored dropped", "o-3")
	for range 41 {
		c.a.Send(order("popular"))
	}
	c.succeeds("Older messages may have the key too", "trace", "popular")
}

func TestTraceTellsEachGroupsFate(t *testing.T) {
	c := startCluster(t)
	m := order("o-1")
	m.Tag = "paid"
	sent := c.a.Send(m)
	for name, member := range map[string]wire.Member{"other": {Tags: "refunded"}, "all": {Tags: "*", Model: protocol.Broadcasting}} {
		member.Group, member.Topic = name, topic
		wire.Dial(t, c.a.server.BrokerAddr).Join(member)
	}
	for name, offset := range map[string]int64{"done": 1, "behind": 0, "jumped": 0, group: 1} {
		c.a.Do(wire.WriteOffset(name, topic, 0, offset))
	}
	c.succeeds("Reset jumped", "group", "reset", "jumped", topic, "--to", "end", "-y")
	popped := c.a.AwaitPop(wire.Pop{Topic: topic, Group: "popping"}, 1)
	c.a.Do(wire.SendBack{Topic: topic, Group: group, Position: sent.Position, Level: 18}.Request())
	c.awaitTold("queued: stored queued failed / all=broadcast / behind=waiting / billing=retrying / done=consumed"+
		" / jumped=skipped / other=filtered-out / popping=in-flight", "o-1")

	c.a.Do(popped[0].Ack())
	c.succeeds("Reset jumped", "group", "reset", "jumped", topic, "--to", "start", "-y")
	rig.WantMention(t, c.told("o-1"), "jumped=waiting / other=filtered-out / popping=consumed")

	c.b.bury(keyed("o-2"))
	c.wantTold("queued: stored queued dead / billing=dead", "o-2", "--topic", topic)
	c.succeeds("Replayed 1", "dlq", "replay", group)
	c.wantTold("queued: stored queued dead replayed / billing=retrying", "o-2")
	c.b.Do(wire.WriteOffset(group, protocol.RetryPrefix+group, 0, 1))
	c.wantTold("queued: stored queued dead replayed / billing=consumed", "o-2")
	c.b.bury(keyed("o-3"))
	c.succeeds("Purged 1", "dlq", "purge", group, "-y")
	c.succeeds("The dead letter of billing was purged by the operator", "trace", "o-3")
}

func TestHeldMessagesAreFoundAfterRetentionHasMovedThem(t *testing.T) {
	c := startCluster(t)
	small := c.startBrokerWith(rig.Settings{
		"brokerName": "broker-c", "mappedFileSizeCommitLog": "4096", "fileReservedTime": "1ms", "retentionSchedule": "@every 1s",
	})
	half, late := small.SendHalf(order("o-1")), small.SendHalf(order("o-4"))
	small.Do(small.SendHalf(order("o-2").After(time.Hour)).Commit())
	small.bury(keyed("o-3"))
	small.Send(order("gone"))
	small.AwaitDeleted(topic, 2)
	first := small.server.Segments(t)[0]
	rig.Eventually(t, func() error {
		if _, err := os.Stat(first); err == nil && strings.Contains(first, strings.Repeat("0", 20)) {
			return errors.New("the first segment is still there")
		}
		return nil
	})
	rig.Must(t, small.server.Restart())
	small.Client = wire.Dial(t, small.server.BrokerAddr)
	c.wantOpen(1, "--key", "o-1")
	c.wantTold("scheduled: stored due", "o-2")
	c.succeeds("Cancelled 1", "timer", "cancel", topic, "o-2", "-y")
	c.wantTold("cancelled: stored cancelled", "o-2")
	small.Do(late.Rollback())
	small.Call(late.Commit())
	c.wantOpen(1, "--late")
	c.wantTold("deleted: dead / billing=dead", "o-3")
	small.Do(wire.WriteOffset(group, topic, 0, 2))
	small.Do(half.Commit())
	c.wantTold("queued: stored committed queued / billing=waiting", "o-1")
}

func TestTraceClaimsNoMoreThanItKnows(t *testing.T) {
	c := startCluster(t)
	paid := order("o-1")
	paid.Tag = "paid"
	c.a.Send(paid)
	owner, other := wire.Dial(t, c.a.server.BrokerAddr), wire.Dial(t, c.a.server.BrokerAddr)
	owner.JoinConsumers("split", topic, "refunded")
	other.JoinConsumers("split", topic, "paid")
	for range 2 {
		owner.Pull(wire.Pull{Topic: topic, Group: "split"})
	}
	c.a.JoinConsumers("widened", topic, "refunded")
	c.a.Do(wire.WriteOffset("widened", topic, 0, 1))
	c.a.JoinConsumers("widened", topic, "refunded || paid")
	for name, offset := range map[string]int64{"had": 1, "never": 0} {
		c.a.Do(wire.WriteOffset(name, topic, 0, offset))
		for _, to := range []string{"end", "start", "end"} {
			c.succeeds("Reset", "group", "reset", name, topic, "--to", to, "-y")
		}
	}
	c.wantTold("queued: stored queued handed-off / had=consumed / never=skipped / split=waiting / widened=passed", "o-1")
}
