// Package state is the broker's state machine: topics, queues, transactions, timers, dead letters
// and consumer groups, as the entries of the CommitLog make them.
//
// Apply is the only place where any of that changes, and it reads nothing but the entry it is
// given: no clock and no setting. So every replica, and every replay, gives out the same queue
// offsets and settles each race the same way.
//
// At each segment boundary the state is saved beside the segment's index. Those files only
// save time: Open does without any that are missing or damaged.
//
// One goroutine calls Apply, one calls DoChores, and any may read.
package state

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/commitlog/keyindex"
	"github.com/escrowmq/escrowmq/internal/deadletter"
	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/timer"
	"github.com/escrowmq/escrowmq/internal/topic"
	"github.com/escrowmq/escrowmq/internal/vfs"
	"github.com/escrowmq/escrowmq/txn"
)

// Config says where a State's files are.
type Config struct {
	Disk      vfs.FS
	Dir       string // for indexes and checkpoints
	CommitLog *commitlog.Log
	Log       *slog.Logger
}

// State is what a prefix of the log amounts to.
type State struct {
	config Config
	queues *consumequeue.Index // has its own lock, which is taken after mu
	keys   *keyindex.Index     // likewise
	chores chores

	reindexing sync.Mutex // keeps lookups from rebuilding one file side by side

	// nearFrom is where the last nearSegments sealed segments begin. A message that is released
	// from further back is carried forward first, or it would keep its old segment alive.
	nearFrom atomic.Int64
	scratch  bool // it only replays, to rebuild files

	mu          sync.RWMutex
	index       uint64 // of the last entry applied
	end         int64  // the position after it
	latest      int64  // the latest time that any entry has had
	membership  []byte // the data of the last membership entry
	draining    bool
	topics      topic.Table
	groups      group.Table
	leases      group.Leases
	halves      *txn.Table
	timers      timer.Table
	deadLetters deadletter.Table
	handoffs    deadletter.Table
	sent        dedup.Window // messages with a DEDUP_KEY
	streams     dedup.Streams
	copied      dedup.Window // deliveries that a group has had a copy made of
	retained    retained

	// Only Apply uses the rest.
	sealedEnd    int64 // what end was at the last segment boundary
	checkpointAt int64 // the next checkpoint is worth its size once end gets here
	effects      Effects
	grown        []uint64 // by queue: the index of the last entry that added to it
	publication  publication
	decoder      decoder
}

func newState(config Config) *State {
	s := &State{
		config: config, queues: consumequeue.New(config.Disk, config.Dir), keys: keyindex.New(config.Disk, config.Dir),
		halves: txn.NewTable(), retained: retained{spans: []span{{}}},
	}
	s.chores.added = make(chan struct{}, 1)
	return s
}

// Close closes the files.
func (s *State) Close() {
	s.queues.Close()
	s.keys.Close()
}

// Applied returns the index of the last entry applied.
func (s *State) Applied() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.index
}

// End returns the position after the last entry applied.
func (s *State) End() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.end
}

// Membership returns the data of the last membership entry applied, or nil.
func (s *State) Membership() []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.membership
}

// Half returns an open half.
func (s *State) Half(id int64) (txn.Half, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.halves.Get(id)
}

// TopicOfHalf returns the topic of an open half.
func (s *State) TopicOfHalf(id int64) (topic string, open bool) {
	half, open := s.Half(id)
	if !open {
		return "", false
	}
	return s.TopicOf(half.Queue), true
}

// TopicOf returns the topic that has a queue, or "" if that has been deleted.
func (s *State) TopicOf(queue consumequeue.ID) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.topics.NameOf(queue).Topic
}

// MayReopen is txn.Table.MayReopen.
func (s *State) MayReopen(id int64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.halves.MayReopen(id)
}

// Halves yields the open halves in no order, as they were when it began.
func (s *State) Halves(yield func(int64, txn.Half) bool) {
	s.mu.RLock()
	halves := s.halves.All()
	s.mu.RUnlock()
	halves(yield)
}
