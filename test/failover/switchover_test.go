package failover

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestSwitchoversAreInvisible(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{})
	inbox, tr := load.Consume(t, g.nameServer), g.startTraffic(load.Options{Timers: true})
	tr.awaitConsuming(inbox, time.Now())

	began := time.Now()
	for round := range 20 {
		next := (round + 1) % len(g.brokers)
		rig.Must(t, run(g.script("switchover.sh", next)))
		g.wantMaster(next)
		tr.flow()
	}
	ended := time.Now()

	tr.awaitDelivered(inbox, tr.settle(g))
	tr.wantNoFailure()
	tr.logPauses(inbox, began, ended)
}

func TestRollingRestartBehindAStableAddress(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{stableAddress: true})
	inbox, tr := load.Consume(t, g.nameServer), g.startTraffic(load.Options{Timers: true, Retries: true})
	tr.awaitConsuming(inbox, time.Now())

	// The brokers are this process's children, so the script's command only asks for a restart, with a file, and waits.
	began, request := time.Now(), filepath.Join(t.TempDir(), "restart")
	outcome := begin(g.script("rolling-restart.sh", "--", "sh", "-c",
		`printf %s "$BROKER_ID" >"$0.new" && mv "$0.new" "$0" && while [ -e "$0" ]; do kill -0 "$1" && sleep 0.02 || exit; done`,
		request, os.Getpid()))
	var restarted []int
	rig.Eventually(t, func() error {
		if text, err := os.ReadFile(request); err == nil {
			id, err := strconv.Atoi(string(text))
			rig.Must(t, err)
			rig.Must(t, g.brokers[id].Restart())
			tr.flow()
			restarted = append(restarted, id)
			rig.Must(t, os.Remove(request))
		}
		if len(outcome) == 0 {
			return errors.New("the script still runs")
		}
		return nil
	})
	rig.Must(t, <-outcome)
	if !slices.Equal(slices.Sorted(slices.Values(restarted)), g.ids()) {
		t.Fatalf("the brokers %v were restarted", restarted)
	}
	ended := time.Now()

	tr.awaitDelivered(inbox, tr.settle(g))
	tr.wantNoFailure()
	tr.logPauses(inbox, began, ended)
}

func TestStoppingMasterHandsOver(t *testing.T) {
	t.Parallel()
	for _, size := range []int{2, 3} {
		g := startGroup(t, plan{size: size})
		rig.Must(t, g.brokers[0].Stop())
		rig.WantMention(t, g.brokers[0].Log(), "this broker is a slave") // It knew its successor before it ended.
		g.start(0)
	}
}

func TestStateHoldsThroughAChangeOfMaster(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*group){
		"planned": func(g *group) { g.switchTo(1) },
		"by kill": func(g *group) { g.kill(0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const readers, halves, timers = "readers", "halves", "timers"
			g := startGroup(t, plan{})
			old, lasting := g.dial(0), g.dial(2)
			old.JoinConsumers(readers, topic, "paid")
			failed := old.Send(wire.Message{Topic: topic, Tag: "sent", Body: "sent"})
			old.Send(wire.Message{Topic: topic, Tag: "paid", Body: "paid"})
			old.Send(wire.Message{Topic: timers, Body: "timer"}.After(time.Second))
			open := old.SendHalves(
				wire.Message{Topic: halves, Group: load.Group, Body: "by its receipt"},
				wire.Message{Topic: halves, Group: load.Group, Body: "by its check"},
				wire.Message{Topic: halves, Group: load.Group, Body: "rolled back"})
			old.Do(wire.WriteOffset(readers, topic, 0, 1))
			lasting.JoinConsumers("lasting", topic, "*")
			held := lasting.Go(wire.Pull{Topic: topic, Queue: 1, Hold: 20 * time.Second}.Request())

			change(g)
			client := g.dial(g.awaitMaster(g.ids(0)))

			client.Send(wire.Message{Topic: topic, Queue: 1, Body: "awaited"})
			if pulled := lasting.Pulled(held()); pulled.Code != protocol.NothingToPull {
				wantBodies(t, pulled.Messages, "awaited")
			}
			if members := lasting.Members("lasting"); !slices.Equal(members, []string{lasting.ID}) {
				t.Errorf("the members of a slave's client's group are %v", members)
			}
			if offset := client.GroupOffset(readers, topic, 0); offset != 1 {
				t.Errorf("the group's offset is %d, want 1", offset)
			}
			wantBodies(t, client.Read(wire.Pull{Topic: topic, Group: readers}), "paid")

			client.JoinProducers(load.Group)
			client.Do(open[0].Commit())
			client.Do(client.AwaitCheck(open[1], 1).Commit())
			client.Do(open[2].Rollback())
			wantBodies(t, client.Contents(halves), "by its receipt", "by its check")

			client.Do(wire.SendBack{Topic: topic, Group: "failing", Position: failed.Position, Level: 1}.Request())
			for topic, body := range map[string]string{timers: "timer", protocol.RetryPrefix + "failing": "sent"} {
				client.AwaitLength(topic, 1)
				wantBodies(t, client.Read(wire.Pull{Topic: topic}), body)
			}
		})
	}
}
