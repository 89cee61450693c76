package store

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/storetool"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// repair checks that nothing but a confirmed repair changes a damaged store, and makes one.
func repair(t *testing.T, server *rig.Server, more ...string) storetool.Repair {
	t.Helper()
	dir := server.StoreDir
	before, log := contents(t, dir), contents(t, filepath.Join(dir, "commitlog"))
	fails(t, "escrowmq store repair", "store", "verify", dir)
	fails(t, "is damaged at position", "store", "dump", dir)
	succeeds(t, "Given up: positions", "store", "repair", dir, "--dry-run")
	fails(t, "nothing was changed", "store", "repair", dir)
	if !maps.Equal(contents(t, dir), before) {
		t.Fatal("the store has changed")
	}
	done := asJSON[storetool.Repair](t, 0, append([]string{"store", "repair", dir, "--yes"}, more...)...)
	if !maps.Equal(contents(t, done.SetAside), log) {
		t.Fatal("what was set aside is not the damaged log")
	}
	succeeds(t, "is whole", "store", "verify", dir)
	return done
}

// wantAllBut asserts that a queue has every message that it had but for those given up, and that no offset or position names another.
func wantAllBut(t *testing.T, client *wire.Client, had []message.Message, done storetool.Repair) (lost int) {
	t.Helper()
	var kept []string
	for _, m := range had {
		if slices.ContainsFunc(done.Lost, func(l storetool.Loss) bool { return l.Position <= m.Position && m.Position < l.End }) {
			lost++
		} else {
			kept = append(kept, string(m.Body))
		}
	}
	client.Send(wire.Message{Topic: topic, Body: "new"})
	for _, now := range wantQueue(t, client, topic, had[0].QueueOffset, append(kept, "new")...) {
		for _, m := range had {
			if (m.QueueOffset == now.QueueOffset || m.Position == now.Position) && string(m.Body) != string(now.Body) {
				t.Fatalf("offset %d or position %d named %.12q, and now names %.12q", m.QueueOffset, m.Position, m.Body, now.Body)
			}
		}
	}
	return lost
}

func TestRepairGivesUpOnlyWhatCannotBeRead(t *testing.T) {
	t.Parallel()
	const perSegment = rig.SmallSegment / 4000
	remove := func(index int) func(*testing.T, *rig.Server) {
		return func(t *testing.T, s *rig.Server) { rig.Must(t, os.Remove(s.Segments(t)[index])) }
	}
	for name, test := range map[string]struct {
		harm        func(*testing.T, *rig.Server)
		least, most int // how many messages are lost
	}{
		"a flipped byte":          {func(t *testing.T, s *rig.Server) { s.Flip(t, "sent-020") }, 1, 1},
		"two flipped bytes":       {func(t *testing.T, s *rig.Server) { s.Flip(t, "sent-003"); s.Flip(t, "sent-040") }, 2, 2},
		"the last write":          {func(t *testing.T, s *rig.Server) { s.Flip(t, "sent-064") }, 1, 1},
		"a frame's header":        {func(t *testing.T, s *rig.Server) { flipAt(t, s.Segments(t)[1], 60) }, 1, 1},
		"a segment's header":      {func(t *testing.T, s *rig.Server) { flipAt(t, s.Segments(t)[1], 30) }, 0, 0},
		"the hard state":          {func(t *testing.T, s *rig.Server) { flipAt(t, filepath.Join(s.StoreDir, "commitlog", "hardstate"), 9) }, 0, 0},
		"a short segment":         {func(t *testing.T, s *rig.Server) { rig.Must(t, os.Truncate(s.Segments(t)[1], rig.SmallSegment/2)) }, 1, perSegment/2 + 1},
		"a missing segment":       {remove(1), 1, perSegment},
		"a missing first segment": {remove(0), 1, perSegment},
		"a missing last segment":  {remove(4), 1, perSegment},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := newServer(t, rig.Eventful)
			client := start(t, server)
			had := wantQueue(t, client, topic, 0, fill(client, topic, "sent", 4)...)
			rig.Must(t, server.Stop())
			test.harm(t, server)
			done := repair(t, server)
			if lost := wantAllBut(t, start(t, server), had, done); lost < test.least || lost > test.most {
				t.Fatalf("%d messages were given up, want %d to %d: %+v", lost, test.least, test.most, done.Lost)
			}
		})
	}
}

func TestRepairKeepsDecisionsAndTimers(t *testing.T) {
	t.Parallel()
	server := newServer(t, rig.Eventful)
	client := start(t, server)
	half := func(body string) wire.Half {
		return client.SendHalf(wire.Message{Topic: topic, Group: group, Body: body})
	}
	lostRollback, laterRollback := half("its rollback is lost"), half("rolled back after the damage")
	client.Send(wire.Message{Topic: "timers", ID: "cancelled before", Body: "never"}.After(time.Hour))
	client.Do(wire.WriteOffset(group, topic, 0, 0))
	fill(client, "filler", "before", 1)
	client.Do(lostRollback.Rollback())
	client.Send(wire.Message{Topic: "filler", Body: "in the lost segment"})
	fill(client, "filler", "after", 2)

	client.Do(laterRollback.Rollback())
	client.Call(laterRollback.Commit())
	client.Call(lostRollback.Commit())
	client.Do(half("rolled back").Rollback())
	client.Do(half("committed").Commit())
	open := half("open")
	client.Send(wire.Message{Topic: "timers", Body: "fired"}.After(20 * time.Millisecond))
	client.Send(wire.Message{Topic: "timers", ID: "cancelled after", Body: "never"}.After(time.Hour))
	client.Send(wire.Message{Topic: "timers", ID: "pending", Body: "later"}.After(time.Hour))
	client.CancelTimers("timers", "cancelled before")
	client.CancelTimers("timers", "cancelled after")
	client.AwaitLength("timers", 1)
	client.Do(wire.WriteOffset(group, topic, 0, 1))
	client.Send(wire.Message{Topic: topic, Body: "unread"})
	rig.Must(t, server.Stop())
	rig.Must(t, os.Remove(server.Flip(t, "in the lost segment")))

	if done := repair(t, server); len(done.InDoubt) != 1 || done.InDoubt[0].Position != lostRollback.Position {
		t.Fatalf("the halves in doubt are %+v, want the one at %d", done.InDoubt, lostRollback.Position)
	}
	client = start(t, server)
	client.JoinProducers(group)
	client.Do(client.AwaitCheck(lostRollback, 1).Rollback())
	client.Do(client.AwaitCheck(open, 1).Commit())
	wantQueue(t, client, topic, client.GroupOffset(group, topic, 0), "committed", "unread", "open")
	for _, check := range client.Checks() {
		if check.ID != lostRollback.ID && check.ID != open.ID {
			t.Errorf("%q was decided, and is asked about", check.Message.Body)
		}
	}
	wantQueue(t, client, "timers", 0, "fired")
	for id, want := range map[string]int{"cancelled before": 0, "cancelled after": 0, "pending": 1} {
		if got := client.CancelTimers("timers", id); got != want {
			t.Errorf("%d timers %q are pending, want %d", got, id, want)
		}
	}
}

func TestRepairAfterRetention(t *testing.T) {
	t.Parallel()
	server := newServer(t, cutting)
	client := start(t, server)
	hold(client)
	client.CreateTopic(topic, 1, protocol.PermReadWrite)
	client.Do(wire.WriteOffset(group, topic, 0, 0))
	fill(client, topic, "sent", 4)
	client.Do(wire.WriteOffset(group, topic, 0, 40))
	awaitCut(t, server)
	client.AwaitDeleted(topic, 30)
	had := client.Read(wire.Pull{Topic: topic, Offset: client.MinOffset(topic, 0)})
	rig.Must(t, server.Stop())

	base := filepath.Join(server.StoreDir, "commitlog", "base")
	flipAt(t, base, 40)
	fails(t, base, "store", "verify", server.StoreDir)
	fails(t, "restore a backup", "store", "repair", server.StoreDir, "--yes")
	flipAt(t, base, 40)

	server.Flip(t, string(had[0].Body)) // It is the first entry after the base.
	done := repair(t, server)
	client = start(t, server)
	if lost := wantAllBut(t, client, had, done); lost != 1 {
		t.Fatalf("%d messages were given up, want 1", lost)
	}
	client.JoinProducers("patient")
	rig.Eventually(t, func() error {
		if len(client.Checks()) == 0 {
			return errors.New("the half is not asked about")
		}
		return nil
	})
	holdings{client.Checks()[0].Half}.wantKept(t, client)
}

func TestRepairPointsToPeersFirst(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	client := c.grow(2, rig.Eventful)
	had := wantQueue(t, client, topic, 0, fill(client, topic, "sent", 1)...)
	slave := c.brokers[1]
	rig.Must(t, errors.Join(slave.Stop(), c.brokers[0].Stop()))
	slave.Flip(t, "sent-003")
	fails(t, c.brokers[0].BrokerAddr, "store", "verify", slave.StoreDir)
	fails(t, "--leave-group", "store", "repair", slave.StoreDir, "--yes")
	done := repair(t, slave, "--leave-group")
	if lost := wantAllBut(t, start(t, slave), had, done); lost != 1 || done.BrokerID != 1 {
		t.Fatalf("%d messages were given up by %+v", lost, done)
	}
}

func TestTornTailIsNoDamage(t *testing.T) {
	t.Parallel()
	server := newServer(t, rig.Eventful)
	start(t, server).Send(wire.Message{Topic: topic, Body: "kept"})
	for _, verb := range []string{"verify", "dump", "repair"} {
		fails(t, "is locked", "store", verb, server.StoreDir)
	}
	rig.Must(t, server.Stop())
	segment := server.Segments(t)[0]
	data, err := os.ReadFile(segment)
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(segment, append(data, strings.Repeat("torn", 50)...), 0o600))

	before := contents(t, server.StoreDir)
	succeeds(t, "never synced", "store", "verify", server.StoreDir)
	succeeds(t, `Body="kept"`, "store", "dump", server.StoreDir)
	succeeds(t, "needs no repair", "store", "repair", server.StoreDir, "--yes")
	if !maps.Equal(contents(t, server.StoreDir), before) {
		t.Fatal("the store has changed")
	}
	wantQueue(t, start(t, server), topic, 0, "kept")
}

func TestRepairNeverMovesAnOffsetToAnotherTopic(t *testing.T) {
	t.Parallel()
	server := newServer(t, rig.Eventful)
	c := start(t, server)
	for _, name := range []string{"zz-lost-topic", "pay", "other"} {
		c.CreateTopic(name, 1, protocol.PermReadWrite)
	}
	c.Send(wire.Message{Topic: "pay"})
	c.JoinConsumers("g", "pay", "*")
	c.Do(wire.WriteOffset("g", "pay", 0, 1))
	c.Send(wire.Message{Topic: "pay"})
	rig.Must(t, server.Stop())
	server.Flip(t, "zz-lost-topic")
	escrowmq(t, 0, "store", "repair", server.StoreDir, "--yes")
	if status := start(t, server).Group("g"); status.Lag != 2 || slices.ContainsFunc(status.Topics, func(p protocol.Progress) bool { return p.Topic == "other" }) {
		t.Errorf("the group is left with %+v", status.Topics)
	}
}
