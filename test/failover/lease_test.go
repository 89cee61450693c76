package failover

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func leasesOf(length time.Duration) rig.Settings {
	return rig.Settings{"lockMaxLiveTime": strconv.FormatInt(length.Milliseconds(), 10)}
}

// insist repeats a request for as long as it is told to try again, and returns the reply.
func insist(t *testing.T, client *wire.Client, request *remoting.Command) (reply *remoting.Command) {
	t.Helper()
	rig.Eventually(t, func() error {
		if reply = client.Call(request); reply.Code == protocol.Unavailable {
			return protocol.Refusal(reply)
		}
		return nil
	})
	return reply
}

func lock(t *testing.T, client *wire.Client, queues ...int32) (granted []int32) {
	t.Helper()
	reply := insist(t, client, client.LeaseRequest(protocol.LockQueues, load.Group, topic, queues...))
	rig.Must(t, protocol.Refusal(reply))
	return client.Granted(reply)
}

func TestLeasesKeepTheirOwnersThroughKills(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{settings: leasesOf(time.Hour)})
	for round := range int32(3) {
		master := g.awaitWhole()
		holder, rival := g.dial(g.ids(master)[0]), g.dial(g.ids(master)[1])
		lock(t, holder, round, 3)
		holder.Unlock(load.Group, topic, 3)

		g.kill(master)
		if ofRival, ofHolder := lock(t, rival, round, 3), lock(t, holder, round, 3); !slices.Equal(ofRival, []int32{3}) || !slices.Equal(ofHolder, []int32{round}) {
			t.Fatalf("the rival got %v and the holder %v, want 3 and %d", ofRival, ofHolder, round)
		}
		rival.Unlock(load.Group, topic, 3)
		g.start(master)
	}
}

// The last renewal is known only to the master that dies.
func TestLeaseRunsItsFullTimeThroughAKill(t *testing.T) {
	t.Parallel()
	const lease = 4 * time.Second
	g := startGroup(t, plan{settings: leasesOf(lease)})
	holder, rival := g.dial(0), g.dial(1)
	var renewed time.Time
	first := time.Now()
	rig.Eventually(t, func() error {
		if renewed = time.Now(); len(lock(t, holder, 0)) == 0 || renewed.Sub(first) < lease {
			return errors.New("the lease has yet to be renewed past its first term")
		}
		return nil
	})

	g.kill(0)
	rig.Eventually(t, func() error {
		if len(lock(t, rival, 0)) == 0 {
			return errors.New("the lease has not ended")
		}
		return nil
	})
	if lasted := time.Since(renewed); lasted < lease {
		t.Fatalf("another got the lease %v after its renewal, want %v or more", lasted, lease)
	}
}

func TestIsolatedMasterRenewsNoLeaseAndGivesNoPop(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{partitionable: true})
	client := g.dial(0)
	client.Send(wire.Message{Topic: topic, Body: "order"})
	lock(t, client, 0)

	g.partition.isolate(t, 0)
	renewal, pop := client.Go(client.LeaseRequest(protocol.LockQueues, load.Group, topic, 0)), client.Go(wire.Pop{Topic: topic, Group: "popping"}.Request())
	for _, reply := range []*remoting.Command{renewal(), pop()} {
		if reply.Code != protocol.Unavailable {
			t.Errorf("a request got %v and the body %q, want code %d", protocol.Refusal(reply), reply.Body, protocol.Unavailable)
		}
	}
}
