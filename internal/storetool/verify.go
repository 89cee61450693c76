package storetool

import (
	"context"
	"errors"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Verdict is what Verify has found.
type Verdict struct {
	Damage   []Damage `json:"damage"`
	Records  int      `json:"records"`
	End      int64    `json:"end"`      // the position after the last whole entry
	TornTail bool     `json:"tornTail"` // a write that was never synced follows, which a start cuts off
	// Peers are the addresses of the other brokers of the group, as the log last names them.
	Peers []string `json:"peers"`

	boundary int64
	latest   int64 // the latest time that any batch has
	brokerID int64
}

// Verify checks every frame and record of a store or a backup, and replays them up to any damage.
func Verify(ctx context.Context, dir string, progress Progress) (verdict Verdict, err error) {
	err = withLog(dir, func(logDir string) (err error) {
		verdict, err = verifyLog(ctx, logDir, progress)
		return err
	})
	return verdict, err
}

func verifyLog(ctx context.Context, logDir string, progress Progress) (Verdict, error) {
	v := verifier{Verdict: Verdict{Damage: []Damage{}}}
	folder, err := commitlog.Inspect(vfs.Frozen, logDir)
	if err != nil {
		return v.Verdict, v.noteDamage(err)
	}
	v.boundary = folder.Boundary

	log, unopened := commitlog.Open(vfs.Frozen, logDir, quiet)
	if unopened == nil {
		defer log.Close()
		if replay, err := state.NewReplay(log); err == nil {
			defer replay.Close()
			v.replay, v.membership = &replay, replay.Membership()
		} else if err := v.noteDamage(err); err != nil {
			return v.Verdict, err
		}
	}
	if v.TornTail, err = walk(ctx, folder, &v, progress("verifying", folder.Bytes)); err != nil {
		return v.Verdict, err
	}
	if v.brokerID, v.Peers, err = placeIn(v.membership, folder.Hard.ID); err != nil || len(v.Damage) > 0 {
		return v.Verdict, err
	}
	if unopened != nil {
		return v.Verdict, v.noteDamage(unopened)
	}
	return v.Verdict, v.replay.CheckBodies()
}

type verifier struct {
	Verdict
	replay     *state.Replay // nil once it cannot go on
	membership []byte
}

// noteDamage passes on any other error.
func (v *verifier) noteDamage(err error) error {
	damage, ok := errors.AsType[*commitlog.CorruptionError](err)
	if !ok {
		return err
	}
	return v.Hole(commitlog.Hole{CorruptionError: *damage, End: damage.Position})
}

func (v *verifier) Hole(hole commitlog.Hole) error {
	v.Damage, v.replay = append(v.Damage, damageOf(hole)), nil
	return nil
}

func (v *verifier) Entry(e commitlog.Entry, end int64) error {
	if v.End = end; e.Kind == commitlog.KindMembership {
		v.membership = e.Data
	}
	header, records, err := batchOf(e)
	if v.latest = max(v.latest, header.Time); err == nil {
		err = state.EachRecord(records, end, func(_ record.Record, raw record.Raw, _ int64) error {
			v.Records++
			_, err := record.Check(raw)
			return err
		})
	}
	if err == nil && v.replay != nil && end > v.boundary {
		err = v.replay.Apply(e)
	}
	return err
}

// placeIn returns a replica's brokerId and the addresses of its peers, according to a membership entry if there is one.
func placeIn(membership []byte, id uint64) (brokerID int64, peers []string, err error) {
	peers = []string{}
	if membership == nil {
		return 0, peers, nil
	}
	group, err := replica.DecodeMembership(membership)
	for _, m := range group.Members {
		if m.ID == id || id == 0 && len(group.Members) == 1 { // A damaged hard state has lost the id.
			brokerID = m.BrokerID
		} else {
			peers = append(peers, m.Address)
		}
	}
	return brokerID, peers, err
}
