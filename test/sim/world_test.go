package sim

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs/simdisk"
	"github.com/escrowmq/escrowmq/test/history"
)

const (
	storeDir = "/store"
	queues   = 3
)

var topics = []string{"orders", "payments", retryTopic}

// world is one broker's store, and all that its clients remember.
type world struct {
	t       *testing.T
	random  *rand.Rand
	now     time.Time
	disk    *simdisk.Disk
	config  replica.Config
	replica *replica.Replica
	clients
}

func newWorld(t *testing.T, seed uint64, asyncFlush bool) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.UnixMilli(1_800_000_000_000), disk: simdisk.New()}
	w.config = replica.Config{
		Dir: storeDir, SegmentBytes: 4 << 10 << w.random.IntN(5), AsyncFlush: asyncFlush,
		Now: func() time.Time { return w.now }, Log: slog.New(slog.DiscardHandler),
	}
	w.clients = newClients()
	return w
}

// survives reports whether the power is still on. No other error may happen.
func (w *world) survives(err error) bool {
	w.t.Helper()
	if err != nil && !errors.Is(err, simdisk.ErrPowerCut) {
		w.t.Fatal(err)
	}
	return err == nil
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// boot starts the broker, through any number of further power cuts while it recovers.
func (w *world) boot() {
	for {
		if w.random.IntN(3) == 0 {
			w.disk.CutPowerAfter(w.random.IntN(25))
		}
		w.config.Disk = w.disk
		var err error
		if w.replica, err = replica.Open(w.config); w.survives(err) && w.createTopics() {
			w.disk.CutPowerAfter(-1)
			if w.replica.Tick() == nil && w.replica.State().DoChores() == nil {
				return
			}
		}
		w.disk = w.disk.Reboot(w.random)
	}
}

func (w *world) createTopics() bool {
	for _, name := range append(slices.Clip(topics), deadTopic) {
		settings := protocol.Topic{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: protocol.PermReadWrite}
		w.replica.Submit(record.Append(nil, &record.Topic{Topic: settings, IfAbsent: true}), replica.Synced, nil)
	}
	if !w.survives(w.replica.Step()) {
		return false
	}
	for _, name := range topics { // With an offset in each topic, the group holds what it has not read.
		w.storeOffset(history.Queue{Topic: name}, func(offset int64) int64 { return offset })
	}
	return w.survives(w.replica.Step())
}

// runUntilDown drives load until the broker is cut off, killed or stopped.
func (w *world) runUntilDown() {
	w.disk.CutPowerAfter(w.random.IntN(300))
	for w.survives(w.turn()) {
		switch w.random.IntN(400) {
		case 0: // kill -9, which leaves unsynced data for a later power cut to take
			w.disk.CutPowerAfter(-1)
			return
		case 1:
			w.survives(w.replica.Close())
			w.disk = w.disk.Reboot(w.random)
			return
		}
	}
	w.disk = w.disk.Reboot(w.random)
}

func (w *world) turn() error {
	w.now = w.now.Add(time.Duration(w.random.IntN(200)) * time.Millisecond)
	switch n := w.random.IntN(20); {
	case n < 4:
		return w.replica.Step()
	case n == 4:
		return w.replica.Tick()
	case n == 5:
		return w.replica.State().DoChores()
	default:
		w.act()
		return nil
	}
}

// submit calls stored if the record is acknowledged.
func (w *world) submit(r record.Record, stored func(state.Outcome)) {
	w.replica.Submit(record.Append(nil, r), replica.Prompt, func(outcomes []state.Outcome, err error) {
		if w.survives(err) {
			w.must(outcomes[0].Err)
			stored(outcomes[0])
		}
	})
}

// loseIndexes deletes each file outside the CommitLog folder with some probability.
func (w *world) loseIndexes(probability float64) {
	dir := filepath.Join(storeDir, replica.IndexFolder)
	names, err := w.disk.List(dir)
	w.must(err)
	for _, name := range names {
		if w.random.Float64() < probability {
			w.must(w.disk.Remove(filepath.Join(dir, name)))
		}
	}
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
