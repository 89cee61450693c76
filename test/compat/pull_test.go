package compat

import (
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// longHold is longer than a test takes, unless the broker fails to wake the pull.
const longHold = 25 * time.Second

// holdPull starts a pull at the end of the queue, and returns a function that waits for its reply.
func (s *scene) holdPull() func() wire.Pulled {
	s.t.Helper()
	p := wire.Pull{Topic: s.topic, Offset: s.client.MaxOffset(s.topic, 0), Hold: longHold}
	client, start := s.dial(), time.Now()
	reply := client.Go(p.Request())
	client.MaxOffset(s.topic, 0) // A held pull does not hold up its connection.
	return func() wire.Pulled {
		s.t.Helper()
		pulled := client.Pulled(reply())
		if time.Since(start) >= longHold {
			s.t.Fatal("the pull was answered only when its time was up")
		}
		return pulled
	}
}

func TestPullOutcomes(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("a", "b", "c")
	for name, test := range map[string]struct {
		offset, next int64
		code         int32
		bodies       []string
	}{
		"inside the queue": {offset: 1, next: 3, code: protocol.Success, bodies: []string{"b", "c"}},
		"at its end":       {offset: 3, next: 3, code: protocol.NothingToPull},
		"past its end":     {offset: 9, next: 3, code: protocol.OffsetMoved},
	} {
		pulled := s.client.Pull(wire.Pull{Topic: s.topic, Offset: test.offset})
		want(t, "the code "+name, pulled.Code, test.code)
		want(t, "next, min and max "+name, [3]int64{pulled.Next, pulled.Min, pulled.Max}, [3]int64{test.next, 0, 3})
		wantSame(t, "what is pulled "+name, wire.Bodies(pulled.Messages), test.bodies)
	}
	want(t, "the code for an unknown queue", s.client.Pull(wire.Pull{Topic: s.topic, Queue: 1}).Code, protocol.BadParameter)
}

func TestPullReturnsAtMost32Messages(t *testing.T) {
	s := onAnyCluster(t)
	s.fill(numbered("order", 100)...)
	for asked, given := range map[int]int{1: 1, 31: 31, 33: 32, 1000: 32} {
		pulled := s.client.Pull(wire.Pull{Topic: s.topic, Max: asked})
		want(t, "the number of messages", len(pulled.Messages), given)
		want(t, "the next offset", pulled.Next, int64(given))
	}
}

func TestSettingRaisesThePullLimit(t *testing.T) {
	s := onOwnCluster(t, rig.Settings{"maxTransferCountOnMessageInMemory": "64"})
	s.fill(numbered("order", 100)...)
	want(t, "the number of messages", len(s.client.Pull(wire.Pull{Topic: s.topic, Max: 1000}).Messages), 64)
}

func TestLongMessagesArePulledInFramesThatClientsAccept(t *testing.T) {
	s := onAnyCluster(t)
	bodies := numbered(strings.Repeat("x", 1<<20), 1+remoting.MaxFrameBytes>>20)
	s.fill(bodies...)
	s.wantQueue(bodies...)
}

func TestHeldPullWakesOnASend(t *testing.T) {
	s := onAnyCluster(t)
	first, second := s.holdPull(), s.holdPull()
	s.fill("order")
	wantSame(t, "what the first pull got", wire.Bodies(first().Messages), []string{"order"})
	wantSame(t, "what the second pull got", wire.Bodies(second().Messages), []string{"order"})
}

func TestHeldPullWakesOnACommit(t *testing.T) {
	s := onAnyCluster(t)
	reply := s.holdPull()
	s.client.Do(s.sendHalf("order").Commit())
	wantSame(t, "what the pull got", wire.Bodies(reply().Messages), []string{"order"})
}

func TestHeldPullEndsEmptyWhenItsTimeIsUp(t *testing.T) {
	const hold = 500 * time.Millisecond
	s := onAnyCluster(t)
	start := time.Now()
	pulled := s.client.Pull(wire.Pull{Topic: s.topic, Hold: hold})
	want(t, "the code", pulled.Code, protocol.NothingToPull)
	want(t, "the next offset", pulled.Next, 0)
	want(t, "whether the pull was held", time.Since(start) > hold*9/10, true)
}
