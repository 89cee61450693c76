// Package replica is one broker's copy of its group's log: Raft over the CommitLog, feeding
// the state machine. A lone broker is a group of one, on the same path.
//
// On the master, writers Submit records, which gather in one batch. Step proposes that batch as
// one entry, sends it to the slaves, appends it and syncs once. When it is committed and applied,
// each writer is told its outcome. What arrives meanwhile is the next batch, so batches grow with
// the load and with the disk's latency, and a lone writer waits for no timer.
//
// A Replica has no goroutine of its own. Run drives it in a server; a simulation calls Receive, Tick
// and Step itself. Submit and its kin, State, Status and ReadFile are safe from any goroutine.
// The rest is for the driving one, which Do reaches while Run runs.
package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// The folders of a store. Only the first matters: the second is rebuilt from it.
const (
	LogFolder   = "commitlog"
	IndexFolder = "index"
)

// maxUnsyncedBytes bounds what a power cut can take under AsyncFlush,
// and so how many positions and offsets must be skipped afterwards.
const maxUnsyncedBytes = 32 << 20

// ErrEmpty is the error of opening a store that has no log, unless it may found a group.
var ErrEmpty = errors.New("the store is empty")

// Config sets up a Replica.
type Config struct {
	Disk         vfs.FS
	Dir          string
	SegmentBytes int64
	// AsyncFlush acknowledges writes before they are synced, for as long as this replica is its group's only voter.
	AsyncFlush bool

	Self Member // its id is the log's own business
	// AsyncSlaves, if it is set, says whether slaves that join this master stay learners.
	AsyncSlaves *bool
	// MayFound lets an empty store found a new group.
	MayFound bool
	// Send sends an envelope to a member, or loses it. It must not block.
	Send func(to Member, e Envelope)

	// Synced, if it is set, is told how long each sync of new entries took.
	Synced func(time.Duration)

	Now func() time.Time
	Log *slog.Logger
}

func (c *Config) logDir() string   { return filepath.Join(c.Dir, LogFolder) }
func (c *Config) indexDir() string { return filepath.Join(c.Dir, IndexFolder) }

// Replica is an open store.
type Replica struct {
	config  Config
	log     *commitlog.Log
	state   *state.State
	node    *raft.RawNode
	intake  *intake
	inbox   chan func()
	stopped chan struct{} // closed when Run returns
	observe func(*state.Effects)
	failure error // once set, nothing more is written

	hard        commitlog.HardState // ahead of the log's own copy in Commit only
	gap         int64               // what must be skipped before this replica serves as master
	mustSync    bool                // an entry that is being appended must be synced even under AsyncFlush
	syncedIndex uint64
	appliedTerm uint64

	members      Membership // as applied
	changedAt    uint64     // the index of the last membership entry appended
	leader       uint64
	transferring bool
	peers        peers
	status       atomic.Pointer[Status]
	changed      chan struct{}
}

// Open opens the store in config.Dir, and returns once all that it knows to be committed is applied.
// If it is its group's only voter, it is then the master.
func Open(config Config) (*Replica, error) {
	if err := CheckNotCopying(config.Disk, config.logDir()); err != nil {
		return nil, err
	}
	return open(config)
}

func open(config Config) (_ *Replica, err error) {
	r := &Replica{
		config: config, intake: newIntake(), observe: func(*state.Effects) {}, peers: peers{heard: map[uint64]contact{}},
		inbox: make(chan func(), inboxSize), stopped: make(chan struct{}), changed: make(chan struct{}, 1),
	}
	if r.log, err = commitlog.Open(config.Disk, config.logDir(), config.Log); err != nil {
		return nil, err
	}
	if r.log.LastIndex() == 0 && !config.MayFound {
		return nil, errors.Join(ErrEmpty, r.log.Close())
	}
	r.state, err = state.Open(state.Config{Disk: config.Disk, Dir: config.indexDir(), CommitLog: r.log, Log: config.Log})
	if err != nil {
		return nil, errors.Join(err, r.log.Close())
	}
	if r.failure = r.start(); r.failure != nil {
		return nil, errors.Join(r.failure, r.Close())
	}
	return r, nil
}

func (r *Replica) start() (err error) {
	defer catchReadFailure(&err)
	r.hard, r.syncedIndex = r.log.HardState(), r.log.LastIndex()
	if r.gap = r.hard.Gap; r.gap > 0 {
		r.config.Log.Warn("acknowledged writes may have been lost, under ASYNC_FLUSH or by a forced promotion; "+
			"skipping the queue offsets that they could have had", "skipped", r.gap)
	}
	if r.hard.ID == 0 {
		r.hard.ID = newID()
		if err := r.syncHardState(); err != nil {
			return err
		}
	}
	r.config.Self.ID = r.hard.ID
	return r.startNode()
}

// State returns the state machine, for reading.
func (r *Replica) State() *state.State { return r.state }

// Damage returns the damage that reading the log has met since it was opened, or nil.
func (r *Replica) Damage() error { return r.log.Damage() }

// Observe has observe called after each entry is applied, before its writers hear of it.
// It must neither block nor Submit.
func (r *Replica) Observe(observe func(*state.Effects)) { r.observe = observe }

// Step proposes the batch that has gathered, and does all that Raft asks. After an error the Replica
// does nothing more: a failed sync cannot be tried again, and an *Outcast must rejoin its group.
func (r *Replica) Step() error {
	return r.attempt(func() error {
		if err := r.proposeGathered(); err != nil {
			return err
		}
		return r.settle()
	})
}

// Tick does what is due every TickInterval. A Step must follow.
func (r *Replica) Tick() error {
	return r.attempt(func() error {
		r.node.Tick()
		r.tickPeers()
		if err := r.tendMembers(); err != nil {
			return err
		}
		return r.saveHardState()
	})
}

// attempt runs something that may fail the Replica for good, unless it has failed.
func (r *Replica) attempt(do func() error) error {
	if r.failure != nil {
		return r.failure
	}
	err := func() (err error) {
		defer catchReadFailure(&err)
		return do()
	}()
	if err != nil {
		if _, isOutcast := errors.AsType[*Outcast](err); !isOutcast {
			err = fmt.Errorf("cannot go on with the CommitLog: %w", err)
		}
		r.failure = err
		r.intake.close(err)
	}
	return r.failure
}

func (r *Replica) doChores() bool {
	err := r.state.DoChores()
	if err != nil {
		r.config.Log.Error("cannot write an index; will try again", "error", err)
	}
	return err == nil
}

// Close writes what has been submitted, refuses anything further and closes the files.
func (r *Replica) Close() (err error) {
	if r.failure == nil {
		r.intake.hurry()
		if err = r.Step(); err == nil {
			err = r.sync()
		}
		if err == nil {
			r.hard.Gap = r.gap
			err = r.syncHardState()
			r.doChores()
		}
	}
	r.intake.close(ErrStopped)
	r.state.Close()
	return errors.Join(err, r.log.Close())
}
