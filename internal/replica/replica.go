// Package replica is one broker's copy of its group's log: Raft over the CommitLog, feeding
// the state machine. A lone broker is a group of one, on the same path.
//
// Writers Submit records, which gather in one batch. Step proposes that batch as one entry,
// appends it, syncs once, applies it and tells each writer its outcome. What arrives meanwhile
// is the next batch, so batches grow with the load and with the disk's latency, and a lone
// writer waits for no timer.
//
// A Replica has no goroutine of its own. Run drives it in a server; a simulation calls Step
// and Tick itself. Submit and State are safe from any goroutine, and the rest is for one.
package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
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

// Config sets up a Replica.
type Config struct {
	Disk         vfs.FS
	Dir          string
	SegmentBytes int64
	// AsyncFlush acknowledges writes before they are synced, which then happens at each Tick.
	AsyncFlush bool
	Now        func() time.Time
	Log        *slog.Logger
}

// Replica is an open store.
type Replica struct {
	config  Config
	log     *commitlog.Log
	state   *state.State
	node    *raft.RawNode
	hard    commitlog.HardState // ahead of the log's own copy in Commit only
	intake  *intake
	observe func(*state.Effects)
	failure error // once set, nothing more is written
}

// Open opens or creates the store in config.Dir, and returns once its whole log is applied.
func Open(config Config) (_ *Replica, err error) {
	r := &Replica{config: config, intake: newIntake(), observe: func(*state.Effects) {}}
	if r.log, err = commitlog.Open(config.Disk, filepath.Join(config.Dir, LogFolder), config.Log); err != nil {
		return nil, err
	}
	r.state, err = state.Open(state.Config{
		Disk: config.Disk, Dir: filepath.Join(config.Dir, IndexFolder), CommitLog: r.log, Log: config.Log,
	})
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
	if r.hard = r.log.HardState(); r.hard.ID == 0 {
		r.hard.ID = 1 + rand.Uint64N(1<<62)
		if err := r.syncHardState(); err != nil {
			return err
		}
	}
	if err := r.startNode(); err != nil {
		return err
	}
	if err := r.replay(); err != nil {
		return err
	}
	if err := r.node.Campaign(); err != nil {
		return err
	}
	if err := r.replay(); err != nil {
		return err
	}

	if r.hard.AheadOfSync {
		r.config.Log.Warn("the last run used ASYNC_FLUSH and did not stop cleanly, so its last writes may be lost; "+
			"skipping the queue offsets that they could have had", "skipped", maxUnsyncedBytes)
		if err := r.write(newBatch(), record.BatchHeader{NewSegment: true, Gap: maxUnsyncedBytes}); err != nil {
			return err
		}
	}
	r.hard.AheadOfSync = r.config.AsyncFlush
	return r.syncHardState()
}

// replay applies all that is committed, writing indexes as it goes so that they do not pile up in memory.
func (r *Replica) replay() error {
	for r.node.HasReady() {
		if err := r.handleReady(true); err != nil {
			return err
		}
		r.doChores()
	}
	return nil
}

func (r *Replica) doChores() bool {
	err := r.state.DoChores()
	if err != nil {
		r.config.Log.Error("cannot write an index; will try again", "error", err)
	}
	return err == nil
}

// State returns the state machine, for reading.
func (r *Replica) State() *state.State { return r.state }

// Observe has observe called after each entry is applied, before its writers hear of it.
// It must neither block nor Submit.
func (r *Replica) Observe(observe func(*state.Effects)) { r.observe = observe }

// Step writes the batch that has gathered, if there is one. After an error the Replica
// refuses all writes, and the process should stop: a failed sync cannot be tried again.
func (r *Replica) Step() error {
	if b := r.intake.take(); b != nil {
		full := r.log.SegmentBytes()+int64(len(b.data)) > r.config.SegmentBytes
		r.fail(r.write(b, record.BatchHeader{NewSegment: full || b.urgency == Sealing}))
	}
	return r.failure
}

// Tick does what is due every TickInterval.
func (r *Replica) Tick() error {
	if r.failure == nil {
		r.node.Tick()
		r.fail(r.saveHardState())
	}
	return r.failure
}

func (r *Replica) fail(err error) {
	if err != nil {
		r.failure = fmt.Errorf("cannot write the CommitLog: %w", err)
		r.intake.close(r.failure)
	}
}

// Close writes what has been submitted, refuses anything further and closes the files.
func (r *Replica) Close() (err error) {
	if r.failure == nil {
		if err = r.Step(); err == nil {
			err = r.log.Sync()
		}
		if err == nil {
			r.hard.AheadOfSync = false
			err = r.syncHardState()
			r.doChores()
		}
	}
	r.intake.close(ErrStopped)
	r.state.Close()
	return errors.Join(err, r.log.Close())
}
