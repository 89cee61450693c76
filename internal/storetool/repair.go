package storetool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Repair says what a repair gives up.
type Repair struct {
	Lost []Loss `json:"lost"` // none if the store is whole
	// Moved counts the messages after the first damage. They get new positions and offsets, and are delivered again.
	Moved int `json:"movedMessages"`
	// InDoubt are the halves whose decisions may be among what is lost. They are open again.
	InDoubt []Doubt `json:"inDoubt"`
	// Guessed are the topics whose settings were lost, and have been made to fit their messages.
	Guessed  []string `json:"guessedTopics"`
	Skipped  int64    `json:"skipped"` // positions, and offsets of every queue
	BrokerID int64    `json:"brokerId"`
	Peers    []string `json:"peers"`              // of the group that the store leaves
	SetAside string   `json:"setAside,omitempty"` // where the damaged log is, once the repair is made
}

// Loss is Damage, with the times of the nearest writes that can be read, if there are any.
type Loss struct {
	Damage
	After  time.Time `json:"after,omitzero"`
	Before time.Time `json:"before,omitzero"`
}

// Doubt is a half that was open where the log is damaged.
type Doubt struct {
	Position    int64  `json:"position"`
	OldPosition int64  `json:"oldPosition"`
	Group       string `json:"group"`
}

// RepairStore writes a whole log from what can be read of a damaged one, and asks approve whether that is to
// replace it. If not, or if there is no damage, the store is left as it was.
func RepairStore(ctx context.Context, store string, progress Progress, approve func(Repair) (bool, error)) (repair Repair, err error) {
	logDir, release, err := lockLog(store)
	if err != nil {
		return repair, err
	}
	defer func() { err = errors.Join(err, release()) }()
	verdict, err := verifyLog(ctx, logDir, progress)
	if repair = (Repair{Lost: []Loss{}, InDoubt: []Doubt{}, Guessed: []string{}, Peers: verdict.Peers}); err != nil || len(verdict.Damage) == 0 {
		return repair, err
	}

	source, err := commitlog.Inspect(vfs.Frozen, logDir)
	if err != nil {
		return repair, beyondRepair(err)
	}
	if first := verdict.Damage[0]; first.Position < source.Boundary {
		return repair, beyondRepair(errors.New("it is damaged before its base, at " + first.Detail))
	}
	d, err := newDraft(store, source)
	if err != nil {
		return repair, beyondRepair(err)
	}
	defer func() { err = errors.Join(err, d.close()) }()
	repair.BrokerID = verdict.brokerID
	s := newSalvage(d, &repair, verdict)
	if _, err = walk(ctx, source, s, progress("rewriting", source.Bytes)); err == nil {
		err = s.finish()
	}
	if err != nil {
		return repair, beyondRepair(err)
	}
	slices.SortFunc(repair.InDoubt, func(a, b Doubt) int { return cmp.Compare(a.Position, b.Position) })

	if approved, err := approve(repair); !approved || err != nil {
		return repair, err
	}
	aside := filepath.Join(store, replica.AsideName(time.Now()))
	if err := vfs.OS.Rename(logDir, aside); err != nil {
		return repair, err
	}
	if err := d.install(); err != nil {
		return repair, errors.Join(err, vfs.OS.Rename(aside, logDir))
	}
	repair.SetAside = aside
	return repair, nil
}

func beyondRepair(cause error) error {
	if damage, ok := errors.AsType[*commitlog.CorruptionError](cause); ok {
		cause = errors.New("it is damaged at " + damage.Detail())
	}
	return fmt.Errorf("the store was not repaired, and is unchanged: %w\nIf that cannot be put right, rejoin its group or restore a backup", cause)
}
