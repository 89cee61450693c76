package fault

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// Halves are decided and timers fire some segments after they were stored.
func TestLookupsAreExactAcrossSegmentsKillsAndLostIndexes(t *testing.T) {
	t.Parallel()
	const orders, users = 360, 5
	server := startServer(t, rig.Settings{"mappedFileSizeCommitLog": fmt.Sprint(rig.SmallSegment)})
	client := wire.Dial(t, server.BrokerAddr)
	found := map[wire.Query][]string{} // the ids that each must find
	var halves []wire.Half
	var entered int64
	for i := range orders {
		id, order, user := fmt.Sprintf("id-%03d", i), fmt.Sprint("order-", i), fmt.Sprint("user-", i%users)
		m := wire.Message{Topic: topic, Group: group, ID: id, Body: id + strings.Repeat(" ", 1000)}.With(message.PropertyKeys, order+" "+user)
		enters := i%6 < 3
		switch i % 6 {
		case 0:
			client.Send(m)
		case 1:
			client.Send(m.After(300 * time.Millisecond))
		case 2, 3:
			halves = append(halves, client.SendHalf(m))
		case 4:
			client.Send(m.After(time.Hour))
		case 5:
			m.Topic = "other"
			client.Send(m)
		}
		for _, q := range []wire.Query{{Key: id, IsID: true}, {Key: order}, {Key: user}} {
			q.Topic, q.Max = topic, orders
			if found[q] = slices.Clip(found[q]); enters {
				found[q] = append(found[q], id)
			}
		}
		if enters {
			entered++
		}
	}
	for i, half := range halves {
		if i%2 == 0 {
			client.Do(half.Commit())
		} else if i%4 == 1 { // The rest stay open.
			client.Do(half.Rollback())
		}
	}
	client.AwaitLength(topic, entered)
	if segments := len(server.Segments(t)); segments < 6 {
		t.Fatalf("the log has only %d segments", segments)
	}

	wantExact := func(when string) {
		t.Helper()
		for q, want := range found {
			if got := strings.Fields(strings.Join(wire.Bodies(client.Find(q)), " ")); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
				t.Fatalf("%s, %+v finds %v, want %v", when, q, got, want)
			}
		}
		queue := client.Read(wire.Pull{Topic: topic})
		for _, m := range queue {
			if got, err := client.View(topic, m.Position); err != nil || got.QueueOffset != m.QueueOffset || string(got.Body) != string(m.Body) {
				t.Fatalf("%s, the position of offset %d holds offset %d: %v", when, m.QueueOffset, got.QueueOffset, err)
			}
			first := slices.IndexFunc(queue, func(other message.Message) bool { return other.StoredAt >= m.StoredAt })
			if got := client.OffsetAt(topic, 0, time.UnixMilli(m.StoredAt)); got != int64(first) {
				t.Fatalf("%s, the time of offset %d leads to %d", when, first, got)
			}
		}
	}
	wantExact("at first")
	for when, harm := range map[string]func(path string) error{
		"after a kill":                 func(string) error { return nil },
		"after the indexes were lost":  os.RemoveAll,
		"after the indexes were wiped": rewriteFiles(func(data []byte) []byte { return make([]byte, len(data)) }),
	} {
		rig.Must(t, server.Kill())
		harmAllButTheLog(t, server, harm)
		rig.Must(t, server.Start())
		client = wire.Dial(t, server.BrokerAddr)
		wantExact(when)
	}
}
