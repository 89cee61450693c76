package sim

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/test/history"
)

const queues = 3

var topics = []string{"orders", "payments", retryTopic}

// setup is the shape of a broker group.
type setup struct {
	brokers                 int
	asyncSlaves, asyncFlush bool
}

// world is one broker group, and all that its clients remember.
type world struct {
	setup
	t      *testing.T
	random *rand.Rand
	now    time.Time
	turn   int
	stats  map[string]int

	nodes       []*node
	packets     []packet
	lossPercent int
	calm        bool  // no faults happen
	mending     bool  // the group has lost a log or been forced, and is not yet whole again
	damaged     *node // the last whose log was damaged
	epoch       int64

	replica *replica.Replica // the one that the client at hand is talking to
	clients
}

func newWorld(t *testing.T, seed uint64, s setup, stats map[string]int) *world {
	cryptotest.SetGlobalRandom(t, seed) // Raft's timeouts come from there.
	w := &world{
		setup: s, t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.UnixMilli(1_800_000_000_000),
		stats: stats, clients: newClients(), mending: true,
	}
	segmentBytes := int64(4) << 10 << w.random.IntN(4)
	for range s.brokers {
		w.addNode(segmentBytes)
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// master returns a node that takes itself for the master, or nil. There can be several.
func (w *world) master() *node {
	first := w.random.IntN(len(w.nodes))
	for i := range w.nodes {
		if n := w.nodes[(first+i)%len(w.nodes)]; w.isAwake(n) && n.replica.Status().Serving {
			return n
		}
	}
	return nil
}

// isWhole reports whether every node is running, and is a member as it should be in the eyes of all.
func (w *world) isWhole() bool {
	for _, n := range w.nodes {
		if !w.isAwake(n) || len(n.replica.Status().Members) != len(w.nodes) {
			return false
		}
		for i, m := range n.replica.Status().Members {
			if other := w.nodes[i].replica; other == nil || m.ID != other.Status().Self.ID || m.Voter != (i == 0 || !w.asyncSlaves) {
				return false
			}
		}
	}
	return true
}

// run lets time pass, with clients at work and faults happening.
func (w *world) run(turns int) {
	for range turns {
		if w.advance(); w.random.IntN(80) == 0 {
			w.fault()
		}
		if master := w.master(); master != nil && w.random.IntN(3) > 0 {
			w.replica = master.replica
			w.act()
		}
		if n := w.nodes[w.random.IntN(len(w.nodes))]; w.isAwake(n) && w.random.IntN(10) == 0 {
			w.replica = n.replica
			w.peek()
		}
	}
}

// advance is one turn of the machines.
func (w *world) advance() {
	w.turn++
	w.now = w.now.Add(time.Duration(w.random.IntN(100)) * time.Millisecond)
	w.deliver()
	for _, n := range w.nodes {
		if w.isAwake(n) && w.random.IntN(4) == 0 {
			w.check(n, n.replica.Tick())
		}
		if w.isAwake(n) && w.random.IntN(10) == 0 {
			w.check(n, n.replica.State().DoChores())
		}
		if w.calm || w.random.IntN(2) == 0 {
			w.step(n)
		}
	}
	w.mending = w.mending && !w.isWhole()
}

// quiesce ends all faults, and waits until the group is whole and has applied all that its master was given.
func (w *world) quiesce() {
	w.t.Helper()
	w.calm = true
	defer func() { w.calm = false }()
	w.heal(nil)
	for _, n := range w.nodes {
		n.disk.CutPowerAfter(-1)
		n.idleUntil = 0
	}
	asked, flushed := false, false
	for deadline := w.turn + 3000; w.turn < deadline; w.advance() {
		master := w.master()
		if master == nil || !w.isWhole() {
			if w.turn%100 == 0 {
				w.spreadEpochs()
			}
			continue
		}
		if w.replica = master.replica; !asked {
			asked = true
			w.replica.Submit(nil, replica.Prompt, func(_ []state.Outcome, err error) { asked, flushed = err == nil, err == nil })
		}
		if flushed && !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.replica.State().End() != w.replica.LogEnd() }) {
			return
		}
	}
	for _, n := range w.nodes {
		if n.replica != nil {
			w.t.Logf("node %d: %+v", n.id, *n.replica.Status())
		} else {
			w.t.Logf("node %d: %v, as %v", n.id, n.outcast, n.application)
		}
	}
	w.t.Fatal("the group does not recover once the faults have stopped")
}

// begin founds the group, and gives the consumer group an offset in each topic so that it holds what it has not read.
func (w *world) begin() {
	w.quiesce()
	for _, name := range append(slices.Clip(topics), deadTopic) {
		settings := protocol.Topic{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: protocol.PermReadWrite}
		w.replica.Submit(record.Append(nil, &record.Topic{Topic: settings}), replica.Synced, nil)
	}
	w.quiesce()
	for _, name := range topics {
		w.storeOffset(history.Queue{Topic: name}, func(offset int64) int64 { return offset })
	}
	w.quiesce()
}

// submit calls stored if the record is acknowledged, and any of refused if it is said for certain not to be stored.
func (w *world) submit(r record.Record, stored func(state.Outcome), refused ...func()) {
	w.replica.Submit(record.Append(nil, r), replica.Prompt, func(outcomes []state.Outcome, err error) {
		if err == nil {
			w.must(outcomes[0].Err)
			stored(outcomes[0])
		} else if errors.Is(err, replica.ErrNotMaster) && len(refused) > 0 {
			refused[0]()
		}
	})
}

// delivery is a message as a consumer gets it.
type delivery struct {
	history.Entry
	position int64
}

// read returns up to limit messages of a queue, from an offset on.
func (w *world) read(queue history.Queue, offset int64, limit int) (found []delivery) {
	s := w.replica.State()
	number, _ := s.Topic(queue.Topic).Queue(queue.ID)
	for reader := s.NewReader(); len(found) < limit; {
		first, entries, err := s.Entries(number, offset, min(limit, 100), nil)
		w.must(err)
		if len(entries) == 0 {
			break
		}
		for i, m := range reader.Messages(entries) {
			d := delivery{entryOf(m, history.Place{Queue: queue, Offset: first + int64(i)}), entries[i].Position}
			if found = append(found, d); entries[i].Time < w.due[d.ID] {
				w.t.Fatalf("%s came %d ms early", d.ID, w.due[d.ID]-entries[i].Time)
			}
		}
		w.must(reader.Err())
		offset = first + int64(len(entries))
	}
	return found
}

// contents returns what the queues hold, each after what its consumer had read of it before that expired.
func (w *world) contents() (all []history.Entry) {
	for _, topic := range topics {
		for id := range int32(queues) {
			queue := history.Queue{Topic: topic, ID: id}
			number, _ := w.replica.State().Topic(topic).Queue(id)
			oldest, _ := w.replica.State().Bounds(number)
			for offset := range oldest {
				all = append(all, w.consumed[history.Place{Queue: queue, Offset: offset}])
			}
			for _, d := range w.read(queue, oldest, 1<<30) {
				all = append(all, d.Entry)
			}
		}
	}
	return all
}
