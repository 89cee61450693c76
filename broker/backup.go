package broker

import (
	"errors"
	"io/fs"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
)

// backup lets a client copy the log. The broker keeps nothing for it, and retention does not wait.
func (b *Broker) backup(r request) error {
	var body protocol.BackupRequest
	if err := r.decode(&body); err != nil {
		return err
	}
	if body.Part == nil {
		b.guard.Audit("back up", r.account, r.who, r.Command)
	}
	c := r.caller
	b.later(c, func() error {
		if body.Part != nil {
			return b.sendBackupPart(c, *body.Part)
		}
		plan, err := b.planBackup()
		return succeedUnless(unwritten(err), c.to, plan)
	})
	return nil
}

// planBackup first commits an entry, since a master that has been replaced may not know it yet.
func (b *Broker) planBackup() (protocol.BackupPlan, error) {
	b.logOffsets()
	var manifest commitlog.Manifest
	err := b.replica.Write(replica.Synced)
	if err == nil {
		err = b.replica.Do(func() (err error) {
			manifest, err = b.replica.Manifest()
			return err
		})
	}
	if err != nil {
		return protocol.BackupPlan{}, err
	}
	status := b.replica.Status()
	plan := protocol.BackupPlan{Group: status.Group, Source: status.Self.ID, Boundary: manifest.Boundary, End: manifest.End}
	for _, f := range manifest.Files {
		plan.Files = append(plan.Files, protocol.BackupFile(f))
	}
	return plan, nil
}

func (b *Broker) sendBackupPart(c caller, part protocol.BackupPart) error {
	if part.Source != b.replica.Status().Self.ID {
		return protocol.Errorf(protocol.Unavailable, "the master has changed since the backup began")
	}
	file := commitlog.ManifestFile{Position: part.Position}
	data, err := b.replica.ReadFile(file.Name(), commitlog.Extent{Start: part.Offset, Size: part.Size})
	if errors.Is(err, fs.ErrNotExist) {
		return protocol.Errorf(protocol.NotFound, "there is no segment at position %d: retention may have taken it", part.Position)
	}
	if err == nil {
		c.to.Reply(protocol.Success, "", data)
	}
	return err
}
