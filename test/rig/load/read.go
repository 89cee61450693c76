package load

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// Tail reads one broker group's queues of the Topic, from their start on.
type Tail struct {
	Broker string // rig.BrokerName by default
	next   [Queues]int64
}

// Read returns what has entered the queues since the last time.
func (t *Tail) Read(client *wire.Client) []history.Entry {
	var entries []history.Entry
	for id := range int32(Queues) {
		queue := history.Queue{Broker: cmp.Or(t.Broker, rig.BrokerName), Topic: Topic, ID: id}
		for _, m := range client.Read(wire.Pull{Topic: Topic, Queue: id, Offset: t.next[id]}) {
			entries = append(entries, history.Entry{ID: idOf(m.Body), Place: history.Place{Queue: queue, Offset: m.QueueOffset}, Body: m.Body})
			t.next[id] = m.QueueOffset + 1
		}
	}
	return entries
}

// EntryOf returns what a stock consumer was given, for a history.
func EntryOf(d stock.Delivery) history.Entry {
	return history.Entry{ID: idOf(d.Body), Place: placeOf(d.Queue, d.QueueOffset), Body: d.Body}
}

// Bodies returns the body of each entry.
func Bodies(entries []history.Entry) []string {
	bodies := make([]string, len(entries))
	for i, entry := range entries {
		bodies[i] = string(entry.Body)
	}
	return bodies
}

// AwaitSettled reads the queues afresh until every commit and timer is in them, and returns their contents.
// Any other violation ends the test at once.
func (l *Load) AwaitSettled(t testing.TB, client *wire.Client) []history.Entry {
	t.Helper()
	var fromStart Tail
	var contents []history.Entry
	rig.Eventually(t, func() error {
		contents = append(contents, fromStart.Read(client)...)
		rig.Must(t, l.Check(contents))
		return l.CheckSettled(contents)
	})
	return contents
}

// Consume starts a stock push consumer of the Group, which ends with the test.
func Consume(t testing.TB, nameServer string) *stock.Inbox {
	t.Helper()
	inbox, err := stock.NameServers{nameServer}.StartInbox(Group, Topic, "*")
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, inbox.Shutdown()) })
	return inbox
}

// WantConsumed asserts that a new stock consumer is given just these messages.
func WantConsumed(t testing.TB, nameServer string, bodies []string) {
	t.Helper()
	inbox := Consume(t, nameServer)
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
