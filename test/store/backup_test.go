package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/storetool"
	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// cluster is a NameServer and the brokers of one group.
type cluster struct {
	t          *testing.T
	rig        *rig.Rig
	nameServer string
	admin      *admin.Client
	brokers    []*rig.Server
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, rig: rig.ForTest(t)}
	nameServer, err := c.rig.NameServer()
	rig.Must(t, err)
	rig.Must(t, nameServer.Start())
	c.nameServer = nameServer.NameServerAddr
	c.admin, err = admin.New(admin.Config{NameServers: []string{c.nameServer}})
	rig.Must(t, err)
	return c
}

func (c *cluster) newBroker(id int, settings rig.Settings) *rig.Server {
	c.t.Helper()
	broker, err := c.rig.Broker(settings.With(rig.Settings{"brokerId": strconv.Itoa(id)}), c.nameServer)
	rig.Must(c.t, err)
	return broker
}

// grow starts brokers until there are so many, and returns a client of the first.
func (c *cluster) grow(size int, settings rig.Settings) *wire.Client {
	c.t.Helper()
	for id := len(c.brokers); id < size; id++ {
		c.brokers = append(c.brokers, c.newBroker(id, settings))
		rig.Must(c.t, c.brokers[id].Start())
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
	defer cancel()
	_, err := c.admin.AwaitWhole(ctx, rig.BrokerName, size)
	rig.Must(c.t, err)
	return wire.Dial(c.t, c.brokers[0].BrokerAddr)
}

func backUp(t *testing.T, nameServer, dir string) storetool.BackedUp {
	t.Helper()
	return asJSON[storetool.BackedUp](t, 0, "backup", rig.BrokerName, dir, "-n", nameServer)
}

// restore returns a server on other ports that has a backup's store, and has not been started.
func restore(t *testing.T, dir string) *rig.Server {
	t.Helper()
	server := newServer(t, rig.Eventful)
	succeeds(t, "Restored", "restore", dir, server.StoreDir)
	return server
}

// holdings are a half and a timer that stay held.
type holdings struct {
	half wire.Half
}

func hold(client *wire.Client) holdings {
	client.Send(wire.Message{Topic: "timers", ID: "distant", Body: "distant"}.After(time.Hour))
	return holdings{client.SendHalf(wire.Message{Topic: "halves", Group: "patient", Body: "half"})}
}

func (h holdings) wantKept(t *testing.T, client *wire.Client) {
	t.Helper()
	wantQueue(t, client, "halves", 0)
	client.Do(h.half.Commit())
	wantQueue(t, client, "halves", 0, "half")
	if client.CancelTimers("timers", "distant") != 1 {
		t.Fatal("the timer is not pending")
	}
}

func TestBackupUnderLoad(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint("of a group of ", size), func(t *testing.T) {
			t.Parallel()
			c, dir := startCluster(t), t.TempDir()
			client := c.grow(size, rig.Eventful.With(rig.Settings{"transactionRollbackGrace": "500"}))
			client.CreateTopic(topic, load.Queues, protocol.PermReadWrite)
			held := hold(client)
			l := load.Start(t, c.nameServer, load.Options{Timers: true, Rest: 5 * time.Millisecond})
			rig.Eventually(t, func() error { return l.ProgressSince(history.Counts{}, 150) })
			acknowledged := l.Calls()
			backUp(t, c.nameServer, dir)
			after := l.Counts()
			rig.Eventually(t, func() error { return l.ProgressSince(after, 20) })
			l.Stop()
			original := map[history.Place]string{}
			for _, e := range new(load.Tail).Read(client) {
				original[e.Place] = e.ID
			}

			restored := start(t, restore(t, dir))
			restored.JoinProducers(group)
			var tail load.Tail
			delivered, answered := map[string]int{}, 0
			rig.Eventually(t, func() error {
				for checks := restored.Checks(); answered < len(checks); answered++ {
					answerTruly(restored, l, checks[answered])
				}
				for _, e := range tail.Read(restored) {
					if was, given := original[e.Place]; given && was != e.ID {
						t.Fatalf("%v named %s, and now names %s", e.Place, was, e.ID)
					}
					if delivered[e.ID]++; delivered[e.ID] > 1 || l.Outcome(e.ID) == history.RolledBack {
						t.Fatalf("%s was rolled back, or is delivered twice", e.ID)
					}
				}
				for _, call := range acknowledged {
					if call.Err == nil && l.Outcome(call.ID) != history.RolledBack && delivered[call.ID] == 0 {
						return fmt.Errorf("%s was acknowledged before the backup, and is in no queue", call.ID)
					}
				}
				return nil
			})
			held.wantKept(t, restored)
		})
	}
}

func answerTruly(client *wire.Client, l *load.Load, check wire.Check) {
	if id, _, _ := strings.Cut(string(check.Message.Body), " "); l.Outcome(id) == history.Committed {
		client.Do(check.Commit())
	} else {
		client.Do(check.Rollback())
	}
}

// backUpAround is a backup during which something happens, once it has its plan and before it has read anything.
func (c *cluster) backUpAround(ctx context.Context, dir string, event func()) (copies int, err error) {
	_, err = storetool.Backup(ctx, c.admin, rig.BrokerName, dir, func(step string, _ int64) func(int64) {
		if step == "copying" {
			if copies++; copies == 1 {
				event()
			}
		}
		return func(int64) {}
	})
	return copies, err
}

func TestBackupOutlastsRetention(t *testing.T) {
	t.Parallel()
	c, dir := startCluster(t), t.TempDir()
	client := c.grow(1, cutting)
	held := hold(client)
	client.CreateTopic(topic, 1, protocol.PermReadWrite)
	client.Do(wire.WriteOffset(group, topic, 0, 0))
	read := int64(len(fill(client, topic, "read", 3)))
	unread := fill(client, topic, "unread", 2)

	copies, err := c.backUpAround(t.Context(), dir, func() {
		client.Do(wire.WriteOffset(group, topic, 0, read))
		awaitCut(t, c.brokers[0])
	})
	if err != nil || copies < 2 {
		t.Fatalf("the backup took %d copies and ended with %v, want it to begin again", copies, err)
	}
	restored := start(t, restore(t, dir))
	wantQueue(t, restored, topic, restored.GroupOffset(group, topic, 0), unread...)
	held.wantKept(t, restored)
}

func TestBackupOutlastsAChangeOfMaster(t *testing.T) {
	t.Parallel()
	c, dir := startCluster(t), t.TempDir()
	bodies := fill(c.grow(3, rig.Eventful), topic, "sent", 2)
	copies, err := c.backUpAround(t.Context(), dir, func() { succeeds(t, "has taken over", "cluster", "switchover", rig.BrokerName, "-n", c.nameServer) })
	if err != nil || copies < 2 {
		t.Fatalf("the backup took %d copies and ended with %v, want it to begin again", copies, err)
	}
	wantQueue(t, start(t, restore(t, dir)), topic, 0, bodies...)
}

func TestBackupIntoTheSameFolder(t *testing.T) {
	t.Parallel()
	c, dir := startCluster(t), t.TempDir()
	client := c.grow(1, rig.Eventful)
	bodies := fill(client, topic, "first", 6)
	interrupt := func() {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := c.backUpAround(ctx, dir, cancel); !errors.Is(err, context.Canceled) {
			t.Fatalf("an interrupted backup ended with %v", err)
		}
	}
	interrupt()
	fails(t, "no complete backup", "restore", dir, t.TempDir())

	first := backUp(t, c.nameServer, dir)
	bodies = append(bodies, fill(client, topic, "second", 1)...)
	before := contents(t, dir)
	if interrupt(); !maps.Equal(contents(t, dir), before) {
		t.Fatal("an interrupted backup changed the last one")
	}
	if second := backUp(t, c.nameServer, dir); second.End <= first.End || second.CopiedBytes > 3*rig.SmallSegment {
		t.Fatalf("after %+v came %+v, want only what is new to be copied", first, second)
	}

	segments, err := filepath.Glob(filepath.Join(dir, "*", "*.log"))
	rig.Must(t, err)
	flipAt(t, segments[1], 1000)
	fails(t, filepath.Base(segments[1]), "store", "verify", dir)
	unmade := t.TempDir()
	fails(t, "the backup is damaged", "restore", dir, unmade)
	fails(t, "not a store", "store", "verify", unmade)
	backUp(t, c.nameServer, dir)
	restored := restore(t, dir)
	wantQueue(t, start(t, restored), topic, 0, bodies...)

	fails(t, "another group", "backup", rig.BrokerName, dir, "-n", restored.NameServerAddr)
	fails(t, "is a store", "backup", rig.BrokerName, restored.StoreDir, "-n", c.nameServer)
	rig.WantMention(t, rig.Refusal(t, newServer(t, rig.Settings{"storePathRootDir": dir}).Start()), "escrowmq restore")
}

func TestRestoreSkipsWhatWasGivenOutLater(t *testing.T) {
	t.Parallel()
	server, dir := newServer(t, rig.Eventful), t.TempDir()
	client := start(t, server)
	client.Send(wire.Message{Topic: topic, Body: "kept"})
	backUp(t, server.NameServerAddr, dir)

	// The second store is restored from the same backup as the first, which has gone on meanwhile.
	for range 2 {
		last := map[string]wire.Receipt{}
		for _, name := range []string{topic, topic, "later", "later"} {
			last[name] = client.Send(wire.Message{Topic: name, Body: "lost"})
		}
		client = start(t, restore(t, dir))
		for name, lost := range last {
			if next := client.Send(wire.Message{Topic: name, Body: "new"}); next.QueueOffset <= lost.QueueOffset || next.Position <= lost.Position {
				t.Fatalf("%s gave out %+v, and after the restore %+v", name, lost, next)
			}
			wantQueue(t, client, name, lost.QueueOffset+1, "new")
		}
		wantQueue(t, client, topic, 0, "kept", "new")
	}
}

func TestRestoredStoreFoundsAGroupOfItsOwn(t *testing.T) {
	t.Parallel()
	c, dir := startCluster(t), t.TempDir()
	c.grow(2, rig.Eventful).Send(wire.Message{Topic: topic, Body: "kept"})
	backUp(t, c.nameServer, dir)
	old := c.brokers
	rig.Must(t, errors.Join(old[0].Stop(), old[1].Stop()))
	before := contents(t, old[0].StoreDir)
	if fails(t, "overwrites nothing", "restore", dir, old[0].StoreDir); !maps.Equal(contents(t, old[0].StoreDir), before) {
		t.Fatal("a restore that was refused changed the store")
	}

	c.brokers = []*rig.Server{c.newBroker(0, rig.Eventful)}
	succeeds(t, "brokerId=0", "restore", dir, c.brokers[0].StoreDir)
	client := start(t, c.brokers[0])
	rig.WantMention(t, rig.Refusal(t, old[1].Start()), "another store's history")
	c.grow(3, rig.Eventful)
	client.Send(wire.Message{Topic: topic, Body: "new"})
	succeeds(t, "has taken over", "cluster", "switchover", rig.BrokerName, "2", "-n", c.nameServer)
	wantQueue(t, wire.Dial(t, c.brokers[2].BrokerAddr), topic, 0, "kept", "new")
}

func TestInterruptedRestoreIsNotTakenForAnEmptyStore(t *testing.T) {
	t.Parallel()
	server := newServer(t, nil)
	rig.Must(t, os.MkdirAll(filepath.Join(server.StoreDir, "unfinished"), 0o750))
	rig.WantMention(t, rig.Refusal(t, server.Start()), "was interrupted")
}
