package fault

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestWhatIsOwedOutlivesRetentionAndARebuild(t *testing.T) {
	t.Parallel()
	const read, unread, timers, halves, failing = 300, 100, "timers", "halves", "failing"
	server := startServer(t, rig.Eventful.With(rig.Settings{"fileReservedTime": "2s", "retentionSchedule": "@every 1s"}))
	client := wire.Dial(t, server.BrokerAddr)
	fill := func(n int) (bodies []string) {
		for i := range n {
			bodies = append(bodies, fmt.Sprintf("%03d %s", i, strings.Repeat("x", 1000)))
			client.Send(wire.Message{Topic: topic, Body: bodies[i]})
		}
		return bodies
	}

	client.Send(wire.Message{Topic: timers, Body: "timer"}.After(15 * time.Second))
	client.Do(wire.WriteOffset(group, timers, 0, 0))
	client.Send(wire.Message{Topic: timers, ID: "distant", Body: "distant"}.After(time.Hour))
	open := client.SendHalf(wire.Message{Topic: halves, Group: group, Body: "half"})
	failed := client.Send(wire.Message{Topic: "failures", ID: "failed", Body: "dead letter"})
	client.Do(wire.SendBack{Topic: "failures", Group: failing, Position: failed.Position, Level: wire.NoRetry}.Request())
	fill(read)
	client.Do(wire.WriteOffset(group, topic, 0, read))

	first := server.Segments(t)[0]
	client.AwaitDeleted(topic, read)
	rig.Eventually(t, func() error {
		if slices.Contains(server.Segments(t), first) {
			return fmt.Errorf("%s is still there", first)
		}
		return nil
	})
	backlog := fill(unread)
	client.AwaitFlag(group, protocol.FlagHoldsSegments)

	type remains struct {
		Min, Max, Offset int64
		Backlog          []message.Message
		Letters          []protocol.DeadLetter
	}
	survey := func() remains {
		return remains{
			client.MinOffset(topic, 0), client.MaxOffset(topic, 0), client.GroupOffset(group, topic, 0),
			client.Read(wire.Pull{Topic: topic, Offset: read}),
			client.DeadLetters(protocol.ListDeadLetters, protocol.DeadLetterQuery{Group: failing}),
		}
	}
	before := survey()
	if before.Min != read || !slices.Equal(wire.Bodies(before.Backlog), backlog) || len(before.Letters) != 1 {
		t.Fatalf("retention left %d messages from offset %d on, and the dead letters %v", len(before.Backlog), before.Min, before.Letters)
	}

	rig.Must(t, server.Kill())
	harmAllButTheLog(t, server, os.RemoveAll)
	rig.Must(t, server.Start())
	client = wire.Dial(t, server.BrokerAddr)
	if after := survey(); !reflect.DeepEqual(after, before) {
		before.Backlog, after.Backlog = nil, nil
		t.Fatalf("the backlog differs, or else %+v\nfrom %+v", after, before)
	}

	wantOnly := func(topic, body string) {
		t.Helper()
		client.AwaitLength(topic, 1)
		if got := wire.Bodies(client.Read(wire.Pull{Topic: topic})); !slices.Equal(got, []string{body}) {
			t.Fatalf("%s holds %q, want %q", topic, got, body)
		}
	}
	wantOpen(t, server, []wire.Half{open})
	client.DeadLetters(protocol.ReplayDeadLetters, protocol.DeadLetterQuery{Group: failing, Key: "failed"})
	wantOnly(protocol.RetryPrefix+failing, "dead letter")
	wantOnly(timers, "timer")
	if client.CancelTimers(timers, "distant") != 1 {
		t.Fatal("the distant timer is no longer pending")
	}
	load.WantConsumed(t, server.NameServerAddr, backlog)
}
