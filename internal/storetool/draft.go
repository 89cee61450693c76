package storetool

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/server"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// draft is a log that is being made from another, in a store that is locked. It begins with that one's entries
// at their own positions. Then it secedes from their group and skips what that may have given out.
type draft struct {
	store string
	log   *commitlog.Log
	state state.Replay
	trim  *record.Trim // that made the base
	id    uint64       // its Raft id, once it has seceded
}

func draftDir(store string) string { return filepath.Join(store, server.DraftFolder) }

// newDraft returns a draft that has the base of a log. It must be closed.
func newDraft(store string, source *commitlog.Folder) (d *draft, err error) {
	d, dir := &draft{store: store}, draftDir(store)
	if err := errors.Join(os.RemoveAll(dir), vfs.OS.MakeDir(dir)); err != nil {
		return nil, err
	}
	if err = source.CopyBase(vfs.OS, dir); err == nil {
		d.log, err = commitlog.Open(vfs.OS, dir, quiet)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if d.state, err = state.NewReplay(d.log); err != nil {
		return nil, errors.Join(err, d.log.Close(), os.RemoveAll(dir))
	}
	d.trim = d.state.TrimToBase()
	return d, nil
}

// copy appends an entry of the source that ends at a position, unless the base stands for it.
func (d *draft) copy(e commitlog.Entry, end int64) error {
	if end <= d.log.Boundary() {
		return nil
	}
	return d.append(e)
}

func (d *draft) append(e commitlog.Entry) error {
	header, _, err := batchOf(e)
	if header.NewSegment && d.log.SegmentBytes() > 0 { // The one after the base has been begun.
		err = d.log.Roll(header.Gap)
	}
	if err == nil {
		err = d.log.Append(e)
	}
	if err != nil {
		return err
	}
	return d.state.Apply(e)
}

// nextRecord returns the position that the first record of a batch would get, if it skips nothing.
func (d *draft) nextRecord() int64 {
	return d.log.End() + commitlog.FrameHeaderBytes + record.BatchHeaderBytes
}

func (d *draft) appendBatch(header record.BatchHeader, records []byte) error {
	data := append(make([]byte, record.BatchHeaderBytes, record.BatchHeaderBytes+len(records)), records...)
	header.Put(data)
	return d.append(commitlog.Entry{Term: d.log.LastTerm(), Index: d.log.LastIndex() + 1, Data: data})
}

// secede makes the log that of a new group of one.
func (d *draft) secede(brokerID int64) (err error) {
	var old replica.Membership
	if entry := d.state.Membership(); entry != nil {
		if old, err = replica.DecodeMembership(entry); err != nil {
			return err
		}
	}
	if unbegun := d.log.Boundary() > 0 && d.log.SegmentBytes() == 0; unbegun {
		first := record.BatchHeader{Time: d.state.Latest(), NewSegment: true, Gap: d.log.End() - d.state.End()}
		if err := d.appendBatch(first, nil); err != nil {
			return err
		}
	}
	e := commitlog.Entry{Term: d.log.LastTerm() + 1, Index: d.log.LastIndex() + 1, Kind: commitlog.KindMembership}
	if e.Data, d.id, err = replica.Secede(old, brokerID); err != nil {
		return err
	}
	return d.append(e)
}

// skip leaves positions and queue offsets unused: those up to a position of the source, and any that its group can
// have given out since the time when it got there. The Trim that made the base is repeated, in case it is among them.
func (d *draft) skip(position, reachedAt int64) (gap int64, err error) {
	var unseen time.Duration
	if reachedAt > 0 {
		unseen = time.Since(time.UnixMilli(reachedAt))
	}
	gap = max(0, position-d.log.End()) + replica.GapAfter(unseen)
	return gap, d.appendBatch(record.BatchHeader{Time: d.state.Latest(), NewSegment: true, Gap: gap}, record.Append(nil, d.trim))
}

// finish checks the log, and makes it durable and committed.
func (d *draft) finish() error {
	if err := errors.Join(d.state.CheckBodies(), d.log.Sync()); err != nil {
		return err
	}
	if err := d.log.SetHardState(commitlog.HardState{ID: d.id, Term: d.log.LastTerm(), Vote: d.id, Commit: d.log.LastIndex()}); err != nil {
		return err
	}
	return d.log.SyncHardState()
}

// install makes a finished draft the log of its store, which must have none.
func (d *draft) install() error {
	if err := os.RemoveAll(filepath.Join(d.store, replica.IndexFolder)); err != nil {
		return err
	}
	if err := vfs.OS.Rename(draftDir(d.store), filepath.Join(d.store, replica.LogFolder)); err != nil {
		return err
	}
	return vfs.OS.SyncDir(d.store)
}

// close deletes the draft, unless it has been installed.
func (d *draft) close() error {
	d.state.Close()
	return errors.Join(d.log.Close(), os.RemoveAll(draftDir(d.store)))
}
