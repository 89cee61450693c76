package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestKillsWhileTimersFire(t *testing.T) {
	t.Parallel()
	const timers, window, firedPerKill = 100_000, 1000, 5000
	server := startServer(t, rig.Settings{"mappedFileSizeCommitLog": strconv.Itoa(4 << 20)})
	client := wire.Dial(t, server.BrokerAddr)
	client.CreateTopic(topic, 1, protocol.PermReadWrite)

	dues := make([]time.Time, timers) // the soonest that each may come
	for first := 0; first < timers; first += window {
		var replies []func() *remoting.Command
		for i := first; i < first+window; i++ {
			delay := 5*time.Second + rand.N(10*time.Second).Truncate(time.Millisecond)
			dues[i] = time.Now().Add(delay)
			replies = append(replies, client.Go(wire.Message{Topic: topic, Body: strconv.Itoa(i)}.After(delay).Request()))
		}
		for _, reply := range replies {
			client.Receipt(reply())
		}
	}

	// Each kill comes just after messages were served, which must keep their offsets.
	var served []string
	kills := 0
	for ; len(served) < timers; kills++ {
		client.AwaitLength(topic, int64(min(len(served)+firedPerKill, timers)))
		served = append(served, wire.Bodies(client.Read(wire.Pull{Topic: topic, Offset: int64(len(served))}))...)
		rig.Must(t, server.Kill())
		rig.Must(t, server.Start())
		client = wire.Dial(t, server.BrokerAddr)
	}
	if t.Logf("%d kills", kills); kills < 2 {
		t.Fatal("no kill came while timers were firing")
	}

	contents := awaitTimers(client)
	if len(contents) != timers || !slices.Equal(wire.Bodies(contents), served) {
		t.Fatalf("the queue has %d messages, want the %d that were served, in that order", len(contents), timers)
	}
	seen := make([]bool, timers)
	for _, m := range contents {
		i, err := strconv.Atoi(string(m.Body))
		rig.Must(t, err)
		if entered := time.UnixMilli(m.StoredAt); seen[i] || entered.Before(dues[i]) {
			t.Fatalf("timer %d, due at %v, entered its queue at %v; it was there already: %v", i, dues[i], entered, seen[i])
		}
		seen[i] = true
	}
}

// awaitTimers returns the queue's contents once every timer due in the next 100 ms has had its turn.
func awaitTimers(client *wire.Client) []message.Message {
	client.Send(wire.Message{Topic: "alarm", Body: "alarm"}.After(100 * time.Millisecond))
	client.AwaitLength("alarm", 1)
	return client.Contents(topic)
}

func TestCancelRacedAgainstFiring(t *testing.T) {
	t.Parallel()
	const races, delay, step = 1000, 10 * time.Millisecond, 200 * time.Microsecond
	server := startServer(t, nil)
	client := wire.Dial(t, server.BrokerAddr)
	accepted := func(request *remoting.Command) bool {
		reply := client.Call(request)
		if reply.Code != protocol.Success {
			rig.WantMention(t, reply.Remark, "too late")
		}
		return reply.Code == protocol.Success
	}
	ways := []func(id, handle string) (cancelled bool){
		func(_, handle string) bool { return accepted(wire.Recall(topic, handle)) },
		func(id, _ string) bool { return client.CancelTimers(topic, "key-"+id) == 1 },
		func(id, _ string) bool {
			return accepted(wire.Message{Topic: topic, Body: "cancellation"}.With(message.PropertyCancelsID, id).Request())
		},
	}

	// The wait homes in on the moment at which either may win.
	var tooLate []string
	for i, wait := 0, delay; i < races; i++ {
		id, start := fmt.Sprintf("order-%04d", i), time.Now()
		timer := client.Send(wire.Message{Topic: topic, ID: id, Body: id}.After(delay).With(message.PropertyKeys, "key-"+id))
		time.Sleep(time.Until(start.Add(wait)))
		if ways[i%len(ways)](id, timer.RecallHandle) {
			wait += step
		} else {
			tooLate, wait = append(tooLate, id), max(0, wait-step)
		}
	}
	if t.Logf("%d of %d came too late", len(tooLate), races); len(tooLate) == 0 || len(tooLate) == races {
		t.Fatal("there was no race")
	}

	rig.Must(t, server.Kill()) // No cancelled timer may come back.
	rig.Must(t, server.Start())
	if delivered := wire.Bodies(awaitTimers(wire.Dial(t, server.BrokerAddr))); !slices.Equal(delivered, tooLate) {
		t.Fatalf("delivered were %v\nand too late to cancel %v", delivered, tooLate)
	}
}
