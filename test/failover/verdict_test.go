package failover

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// rest leaves time on a small machine for the tests that run alongside.
const rest = 10 * time.Millisecond

// traffic is a load, and what has been read of it.
type traffic struct {
	*load.Load
	t    *testing.T
	seen load.Tail
}

func (c *cluster) startTraffic(options load.Options) *traffic {
	c.t.Helper()
	options.Rest = max(options.Rest, rest)
	tr := &traffic{Load: load.Start(c.t, c.nameServer, options), t: c.t}
	tr.flow()
	return tr
}

// flow waits until the load has got somewhat further.
func (tr *traffic) flow() {
	tr.t.Helper()
	before, n := tr.Counts(), 20+rand.IntN(40)
	rig.Eventually(tr.t, func() error { return tr.ProgressSince(before, n) })
}

// follow is flow, and then reads the newest messages. Whatever is served must still be there after the fault that comes next.
func (tr *traffic) follow(g *group, id int) {
	tr.t.Helper()
	tr.flow()
	client := g.dial(id)
	defer client.Close()
	for _, entry := range tr.seen.Read(client) {
		tr.Observe(entry)
	}
}

// settle ends the load, checks its history against what each broker has, and returns that.
func (tr *traffic) settle(g *group) []history.Entry {
	tr.t.Helper()
	tr.flow() // The master learns from these sends whom to ask about what is still open.
	tr.Stop()
	contents := g.settledContents()
	rig.Must(tr.t, tr.CheckSettled(contents))
	tr.t.Logf("%+v; %d messages in the queues", tr.Counts(), len(contents))
	return contents
}

// settledContents waits until nothing is held, and returns the queues' contents, on which all brokers must agree.
// Only a master reads from its own store, so each is made master in turn.
func (g *group) settledContents() (contents []history.Entry) {
	g.t.Helper()
	master := g.awaitWhole()
	rig.Eventually(g.t, func() error {
		held, err := g.holdings(master)
		if err == nil && held.OpenHalves+held.Timers > 0 {
			err = fmt.Errorf("%d transactions are open and %d timers pending", held.OpenHalves, held.Timers)
		}
		return err
	})
	contents = g.contents(master)
	for _, id := range g.ids(master) {
		g.switchTo(id)
		if own := g.contents(id); !reflect.DeepEqual(own, contents) {
			g.t.Fatalf("the %d messages of the broker %d differ from the %d of the broker %d", len(own), id, len(contents), master)
		}
	}
	return contents
}

func (g *group) contents(id int) []history.Entry {
	g.t.Helper()
	return (&load.Tail{Broker: g.name}).Read(g.dial(id))
}

func (tr *traffic) wantNoFailure() {
	tr.t.Helper()
	if failed := slices.DeleteFunc(tr.Calls(), func(c load.Call) bool { return c.Err == nil }); len(failed) > 0 {
		tr.t.Fatalf("%d sends failed; the first was %+v: %v", len(failed), failed[0], failed[0].Err)
	}
}

// awaitDelivered waits until a consumer has had all of contents, and asserts that it has had nothing else.
func (tr *traffic) awaitDelivered(inbox *stock.Inbox, contents []history.Entry) {
	tr.t.Helper()
	rig.Eventually(tr.t, func() error {
		if got := len(slices.Compact(inbox.Bodies())); got < len(contents) {
			return fmt.Errorf("the consumer has had %d of %d messages", got, len(contents))
		}
		return nil
	})
	for _, delivery := range inbox.Messages() {
		tr.Observe(load.EntryOf(delivery))
	}
	rig.Must(tr.t, tr.CheckSettled(contents))
	tr.t.Logf("%d messages were delivered again", len(inbox.Messages())-len(contents))
}

// logPauses logs the longest waits of the calls that began in a period: for their receipt, and then for the consumer.
func (tr *traffic) logPauses(inbox *stock.Inbox, from, to time.Time) {
	tr.t.Helper()
	arrivals := map[string]time.Time{}
	for _, delivery := range slices.Backward(inbox.Messages()) {
		arrivals[load.EntryOf(delivery).ID] = delivery.ArrivedAt
	}
	var producers, consumers time.Duration
	for _, call := range tr.Calls() {
		if call.Began.After(from) && call.Began.Before(to) {
			producers = max(producers, call.Ended.Sub(call.Began))
			if call.Ordinary {
				consumers = max(consumers, arrivals[call.ID].Sub(call.Began))
			}
		}
	}
	tr.t.Logf("the longest send took %v, and the longest way to the consumer %v", producers.Round(time.Millisecond), consumers.Round(time.Millisecond))
}

// awaitConsuming waits until a consumer has had, from every queue, a message that was sent after some time.
func (tr *traffic) awaitConsuming(inbox *stock.Inbox, since time.Time) {
	tr.t.Helper()
	rig.Within(tr.t, 2*rig.Patience, func() error {
		queues := map[int]bool{}
		for _, delivery := range inbox.Messages() {
			if delivery.BornTimestamp > since.UnixMilli() {
				queues[delivery.Queue.QueueId] = true
			}
		}
		if len(queues) < load.Queues {
			return fmt.Errorf("the consumer reads only the queues %v", queues)
		}
		return nil
	})
}
