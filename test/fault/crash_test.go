package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const queues = 4

func TestKillsUnderLoad(t *testing.T) { testEndingsUnderLoad(t, 20, (*rig.Server).Kill) }

func TestCleanStopsUnderLoad(t *testing.T) { testEndingsUnderLoad(t, 5, (*rig.Server).Stop) }

func testEndingsUnderLoad(t *testing.T, rounds int, end func(*rig.Server) error) {
	t.Parallel()
	nameServer, broker := startApart(t, eventful.With(rig.Settings{"transactionRollbackGrace": "500"}))
	wire.Dial(t, broker.BrokerAddr).CreateTopic(topic, queues, protocol.PermReadWrite)

	l := startLoad(t, nameServer.NameServerAddr)
	var seen tail
	// follow reads the newest messages while the load makes progress, so that the broker ends
	// just after it has served some. Whatever was served must still be there afterwards.
	follow := func() {
		client, before, n := wire.Dial(t, broker.BrokerAddr), l.Counts(), 100+rand.IntN(400)
		rig.Eventually(t, func() error {
			for _, entry := range seen.read(client) {
				l.Observe(entry)
			}
			return l.progressSince(before, n)
		})
	}
	for range rounds {
		follow()
		rig.Must(t, end(broker))
		rig.Must(t, broker.Start())
	}
	follow() // The broker learns from these sends whom to ask about what is still open.
	l.stop()

	contents := awaitSettled(t, &l.History, wire.Dial(t, broker.BrokerAddr))
	var bodies []string
	for _, entry := range contents {
		bodies = append(bodies, string(entry.Body))
	}
	wantConsumed(t, nameServer.NameServerAddr, bodies)
	t.Logf("%+v; %d messages in the queues; %d segments", l.Counts(), len(contents), len(segments(t, broker)))
	rig.Must(t, broker.Stop())
	rig.Must(t, nameServer.Stop())
}

// tail holds the next offset to read in each queue.
type tail [queues]int64

func (next *tail) read(client *wire.Client) []history.Entry {
	var entries []history.Entry
	for queue := range int32(queues) {
		for _, m := range client.Read(wire.Pull{Topic: topic, Queue: queue, Offset: next[queue]}) {
			place := history.Place{Queue: history.Queue{Topic: m.Topic, ID: m.QueueID}, Offset: m.QueueOffset}
			entries, next[queue] = append(entries, history.Entry{ID: idOf(m.Body), Place: place, Body: m.Body}), m.QueueOffset+1
		}
	}
	return entries
}

// awaitSettled reads the queues afresh until every commit is in them, and returns their contents.
// Any other violation ends the test at once.
func awaitSettled(t *testing.T, h *history.History, client *wire.Client) []history.Entry {
	t.Helper()
	var fromStart tail
	var contents []history.Entry
	rig.Eventually(t, func() error {
		contents = append(contents, fromStart.read(client)...)
		rig.Must(t, h.Check(contents))
		return h.CheckSettled(contents)
	})
	return contents
}

// wantConsumed asserts that a stock consumer is given just these messages.
func wantConsumed(t *testing.T, nameServer string, bodies []string) {
	t.Helper()
	inbox, err := stock.NameServers{nameServer}.StartInbox(group, topic, "*")
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, inbox.Shutdown()) })

	bodies = slices.Sorted(slices.Values(bodies))
	rig.Eventually(t, func() error {
		if got := len(inbox.Messages()); got < len(bodies) {
			return fmt.Errorf("a consumer got %d of %d messages", got, len(bodies))
		}
		return nil
	})
	if !slices.Equal(inbox.Bodies(), bodies) {
		t.Fatal("a consumer got other messages than the queues hold")
	}
}
