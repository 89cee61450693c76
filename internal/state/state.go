// Package state is the broker's state machine: topics, queues, transactions, timers, dead letters
// and offsets, as the entries of the CommitLog make them.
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
	"github.com/escrowmq/escrowmq/internal/deadletter"
	"github.com/escrowmq/escrowmq/internal/dedup"
	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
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
	chores chores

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
	halves      *txn.Table
	timers      timer.Table
	deadLetters deadletter.Table
	handoffs    deadletter.Table
	sent        dedup.Window // messages with a DEDUP_KEY
	copied      dedup.Window // deliveries that a group has had a copy made of
	retained    retained

	// Only Apply uses the rest.
	sealedEnd    int64 // what end was at the last segment boundary
	checkpointAt int64 // the next checkpoint is worth its size once end gets here
	effects      Effects
	grown        []uint64 // by queue: the index of the last entry that added to it
	message      record.Message
	decision     record.Decision
	fire         record.Fire
}

func newState(config Config) *State {
	s := &State{
		config: config, queues: consumequeue.New(config.Disk, config.Dir), halves: txn.NewTable(),
		retained: retained{spans: []span{{}}},
	}
	s.chores.added = make(chan struct{}, 1)
	return s
}

// Close closes the files.
func (s *State) Close() { s.queues.Close() }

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

// Topic returns a topic, or nil.
func (s *State) Topic(name string) *topic.Topic {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.topics.Get(name)
}

// TopicSettings returns a topic's settings, if it exists.
func (s *State) TopicSettings(name string) (protocol.Topic, bool) {
	if t := s.Topic(name); t != nil {
		return t.Topic, true
	}
	return protocol.Topic{}, false
}

// Topics returns every topic's settings, in no order.
func (s *State) Topics() []protocol.Topic {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var topics []protocol.Topic
	for t := range s.topics.All() {
		topics = append(topics, t.Topic)
	}
	return topics
}

// Offset returns the next offset that a group will consume from a queue, if it has stored one.
func (s *State) Offset(group string, queue consumequeue.ID) (int64, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Offset(group, queue)
}

// HasOffset reports whether storing an offset would change nothing.
func (s *State) HasOffset(group string, queue consumequeue.ID, offset int64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Holds(group, queue, offset)
}

// Consumer returns a group's stored subscriptions, which must not be changed.
func (s *State) Consumer(group string) protocol.Consumer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Consumer(group)
}

// Consumers returns every group's stored subscriptions, which must not be changed.
func (s *State) Consumers() []protocol.Consumer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Consumers()
}

// GroupSettings returns a group's settings, which must not be changed, and whether the group is known.
func (s *State) GroupSettings(group string) (protocol.GroupSettings, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups.Settings(group)
}

// GroupStatus returns the part of a group's status that is stored, and whether the group is known.
func (s *State) GroupStatus(group string) (protocol.GroupStatus, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	settings, known := s.groups.Settings(group)
	status := protocol.GroupStatus{
		GroupSettings: settings, DiscardedUnread: s.groups.Discarded(group),
		DeadLetters: s.deadLetters.Count(group), Handoffs: s.handoffs.Count(group),
	}
	return status, known || status.DeadLetters > 0
}

// Half returns an open half.
func (s *State) Half(id int64) (txn.Half, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.halves.Get(id)
}

// Halves yields the open halves in no order. Apply waits meanwhile.
func (s *State) Halves(yield func(int64, txn.Half) bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.halves.All()(yield)
}
