package failover

import (
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestResetHoldsAgainstStaleCommitsThroughKills(t *testing.T) {
	t.Parallel()
	const target = 7
	g := startGroup(t, plan{})
	bodies := fill(g.dial(0), "order")
	end := int64(len(bodies))
	g.dial(0).Do(wire.WriteOffset(load.Group, topic, 0, end))
	g.dial(0).Reset(wire.Reset{Group: load.Group, Topic: topic, Offset: target})

	var member *wire.Client
	for _, victims := range [][]int{{0}, g.ids()} {
		g.kill(victims...)
		member = g.dial(g.start(victims...))
		member.JoinConsumers(load.Group, topic, "*")
		member.Do(wire.WriteOffset(load.Group, topic, 0, end))
		if pulled := member.Pull(wire.Pull{Topic: topic, Group: load.Group, Offset: end, Commit: end}); pulled.Code != protocol.OffsetMoved || pulled.Next != target {
			t.Fatalf("a stale pull got code %d and the offset %d, want it sent to %d", pulled.Code, pulled.Next, target)
		}
		wantOffset(t, member, target)
	}

	wantBodies(t, member.Read(wire.Pull{Topic: topic, Group: load.Group, Offset: target}), bodies[target:]...)
	member.Do(wire.WriteOffset(load.Group, topic, 0, end))
	master := g.awaitWhole()
	g.kill(master)
	member = g.dial(g.awaitMaster(g.ids(master)))
	awaitWrite(t, member)
	wantOffset(t, member, end) // A reset that has been followed does not come back.
}

// One member may have followed the reset while another has yet to flush its old offset.
func TestResetThatHasBeenFollowedStillHoldsThroughAKill(t *testing.T) {
	t.Parallel()
	const target = 7
	g := startGroup(t, plan{})
	prompt, slow := g.dial(1), g.dial(2)
	end := int64(len(fill(prompt, "order")))
	prompt.JoinConsumers(load.Group, topic, "*")
	slow.JoinConsumers(load.Group, topic, "*")
	slow.Do(wire.WriteOffset(load.Group, topic, 0, end))
	prompt.Reset(wire.Reset{Group: load.Group, Topic: topic, Offset: target})
	prompt.Pull(wire.Pull{Topic: topic, Group: load.Group, Offset: prompt.GroupOffset(load.Group, topic, 0), Max: 2})
	prompt.Do(wire.WriteOffset(load.Group, topic, 0, target+2))

	g.kill(0)
	awaitWrite(t, slow)
	slow.Notify(wire.WriteOffset(load.Group, topic, 0, end))
	wantOffset(t, slow, target+2)
}

// A client that is told that its offset is out of range jumps to where it is sent.
func TestSlaveWithNoMasterMovesNoConsumer(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{size: 2})
	client := g.dial(1)
	client.Send(wire.Message{Topic: topic, Body: "order"})
	g.kill(0)
	g.awaitNoMaster(1)
	if pulled := client.Pull(wire.Pull{Topic: topic, Offset: 5}); pulled.Code == protocol.OffsetMoved || pulled.Code != protocol.Unavailable && pulled.Next != 5 {
		t.Fatalf("a pull from ahead of the slave got code %d and the offset %d", pulled.Code, pulled.Next)
	}
}

func wantOffset(t *testing.T, client *wire.Client, want int64) {
	t.Helper()
	if offset := client.GroupOffset(load.Group, topic, 0); offset != want {
		t.Fatalf("the group's offset is %d, want %d", offset, want)
	}
}
