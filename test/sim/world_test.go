package sim

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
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

var topics = []string{"orders", "payments"}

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
	for _, name := range topics {
		settings := protocol.Topic{Name: name, ReadQueues: queues, WriteQueues: queues, Perm: protocol.PermReadWrite}
		w.replica.Submit(record.Append(nil, &record.Topic{Topic: settings, IfAbsent: true}), replica.Synced, nil)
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

// read returns up to limit messages of a queue, from an offset on.
func (w *world) read(queue history.Queue, offset int64, limit int) (found []history.Entry) {
	s := w.replica.State()
	number, _ := s.Topic(queue.Topic).Queue(queue.ID)
	for reader := s.NewReader(); len(found) < limit; {
		first, entries, err := s.Entries(number, offset, min(limit, 100), nil)
		w.must(err)
		if len(entries) == 0 {
			break
		}
		for i, e := range entries {
			m, err := reader.Message(e.Body, e.Size)
			w.must(err)
			found = append(found, entryOf(m, history.Place{Queue: queue, Offset: first + int64(i)}))
		}
		offset = first + int64(len(entries))
	}
	return found
}

func (w *world) contents() (all []history.Entry) {
	for _, topic := range topics {
		for id := range int32(queues) {
			all = append(all, w.read(history.Queue{Topic: topic, ID: id}, 0, 1<<30)...)
		}
	}
	return all
}
