package failover

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// popper pops, hides and acknowledges at random, and checks each delivery against what it has been promised.
type popper struct {
	t        *testing.T
	client   *wire.Client
	ordered  bool
	sent     int
	promises map[string]promise // by body, for each message that has been delivered
	acked    [load.Queues]int64 // how many of each queue
}

type promise struct {
	acked   bool
	until   time.Time
	retries int32
}

// connect makes the popper use a broker. It does not claim to be Java, to which counts of retries are capped.
func (p *popper) connect(client *wire.Client) { p.client, client.Language = client, remoting.Other }

func (p *popper) send() {
	p.t.Helper()
	p.sent++
	m := wire.Message{Topic: topic, Queue: int32(p.sent % load.Queues), Body: fmt.Sprint("order-", p.sent)}
	rig.Must(p.t, protocol.Refusal(insist(p.t, p.client, m.With("DEDUP_KEY", m.Body).Request())))
}

// step pops once, acknowledges each message with some chance, and returns how many there were.
func (p *popper) step(ackChance float64) int {
	p.t.Helper()
	// Some outlast an election, and some end during one.
	anyTime := func() time.Duration { return time.Duration(1+rand.IntN(30)) * 100 * time.Millisecond }
	pop := wire.Pop{Topic: topic, Group: load.Group, Max: 3, Invisible: anyTime(), Hold: 20 * time.Millisecond, Ordered: p.ordered}
	asked := time.Now().Truncate(time.Millisecond)
	deliveries := p.client.Popped(pop, insist(p.t, p.client, pop.Request()))
	arrived := time.Now()
	for i, d := range deliveries {
		body := string(d.Body)
		switch last, again := p.promises[body]; {
		case last.acked:
			p.t.Fatalf("%s came again after it was acknowledged", body)
		case arrived.Before(last.until):
			p.t.Fatalf("%s came again %v early", body, last.until.Sub(arrived))
		case again && d.Reconsumes <= last.retries:
			p.t.Fatalf("%s has had %d retries, and had %d the last time", body, d.Reconsumes, last.retries)
		case p.ordered && d.QueueOffset != p.acked[d.QueueID]+int64(i):
			p.t.Fatalf("%s came from offset %d when %d were acknowledged", body, d.QueueOffset, p.acked[d.QueueID])
		}
		p.promises[body] = promise{until: asked.Add(pop.Invisible), retries: d.Reconsumes}
	}
	for _, d := range deliveries {
		next := p.promises[string(d.Body)]
		if next.acked = rand.Float64() < ackChance; next.acked {
			rig.Must(p.t, protocol.Refusal(insist(p.t, p.client, d.Ack())))
			p.acked[d.QueueID]++
		} else if rand.IntN(2) == 0 {
			invisible := anyTime()
			next.until = time.Now().Truncate(time.Millisecond).Add(invisible)
			rig.Must(p.t, protocol.Refusal(insist(p.t, p.client, d.Hide(invisible))))
		}
		if p.promises[string(d.Body)] = next; p.ordered && !next.acked {
			break
		}
	}
	return len(deliveries)
}

// work sends and pops until it has had n deliveries.
func (p *popper) work(n int) {
	p.t.Helper()
	ackChance := 0.6
	if p.ordered { // Each failure holds up a whole queue.
		ackChance = 0.95
	}
	for deadline := time.Now().Add(rig.Patience); n > 0; n -= p.step(ackChance) {
		if p.send(); time.Now().After(deadline) {
			p.t.Fatal("no messages come")
		}
	}
}

func TestPopKeepsItsPromisesThroughKills(t *testing.T) {
	t.Parallel()
	for name, ordered := range map[string]bool{"in any order": false, "in order": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startGroup(t, plan{})
			g.dial(0).Configure(wire.GroupConfig{Group: load.Group, Enabled: true, MaxRetries: 1000})
			p := &popper{t: t, ordered: ordered, promises: map[string]promise{}}
			for range 4 {
				master := g.awaitWhole()
				p.connect(g.dial(g.ids(master)[0]))
				p.work(30)
				killed := make(chan error, 1)
				time.AfterFunc(rand.N(5*time.Millisecond), func() { killed <- g.brokers[master].Kill() }) // in the middle of some request
				for len(killed) == 0 {
					p.work(10)
				}
				rig.Must(t, <-killed)
				p.work(10)
				g.start(master)
			}
			g.kill(g.ids()...)
			p.connect(g.dial(g.start(g.ids()...)))

			rig.Eventually(t, func() error {
				for p.step(1) > 0 {
					continue
				}
				for queue, acked := range p.acked {
					end, offset := p.client.MaxOffset(topic, int32(queue)), p.client.GroupOffset(load.Group, topic, int32(queue))
					if acked != end || offset != end {
						return fmt.Errorf("of the %d messages of queue %d, %d were acknowledged, and the group is at %d", end, queue, acked, offset)
					}
				}
				return nil
			})
			if len(p.promises) != p.sent {
				t.Fatalf("%d messages were delivered, of %d", len(p.promises), p.sent)
			}
		})
	}
}
