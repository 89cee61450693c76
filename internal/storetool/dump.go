package storetool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/commitlog"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

// Item is a record, a membership, a Gap or Damage.
type Item struct {
	Position int64     `json:"position"`
	Time     time.Time `json:"time,omitzero"`
	Type     string    `json:"type"`
	Fields   any       `json:"fields"` // a struct, or a pointer to one
}

// Gap is a place where positions and queue offsets were skipped.
type Gap struct {
	Skipped int64
}

func typeName(fields any) string { return reflect.Indirect(reflect.ValueOf(fields)).Type().Name() }

// Types returns the types that a Selection can name.
func Types() (names []string) {
	for t := range record.Type(math.MaxUint8) {
		if r, err := record.New(t); err == nil {
			names = append(names, typeName(r))
		}
	}
	return append(names, typeName(replica.Membership{}), typeName(Gap{}))
}

// Selection narrows a dump. Damage among its positions is listed whatever its types.
type Selection struct {
	From, To int64    // positions, both included
	Types    []string // in any case; none means all
}

// Dump visits what a store or a backup holds, in the order of the log. An Item is valid until the next.
// It goes on after damage, and then fails at the end.
func Dump(ctx context.Context, dir string, selection Selection, visit func(Item) error) error {
	for _, name := range selection.Types {
		if !hasName(Types(), name) {
			return fmt.Errorf("there is no type %q; the types are %s", name, strings.Join(Types(), ", "))
		}
	}
	return withLog(dir, func(logDir string) error {
		folder, err := commitlog.Inspect(vfs.Frozen, logDir)
		if err != nil {
			return err
		}
		d := dumper{Selection: selection, visit: visit}
		if _, err := walk(ctx, folder, &d, func(int64) {}); err != nil && !errors.Is(err, errPastSelection) {
			return err
		}
		return d.damage
	})
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

var errPastSelection = errors.New("the rest of the log is not wanted")

type dumper struct {
	Selection
	visit  func(Item) error
	damage error // the first
}

func (d *dumper) Hole(hole commitlog.Hole) error {
	if hole.End < d.From || hole.Position > d.To {
		return nil
	}
	if d.damage == nil {
		d.damage = &hole.CorruptionError
	}
	return d.visit(Item{Position: hole.Position, Type: typeName(Damage{}), Fields: damageOf(hole)})
}

func (d *dumper) Entry(e commitlog.Entry, end int64) error {
	start := end - e.Size()
	switch {
	case end <= d.From:
		return nil
	case start > d.To:
		return errPastSelection
	case e.Kind == commitlog.KindMembership:
		members, err := replica.DecodeMembership(e.Data)
		if err != nil {
			return err
		}
		return d.offer(start, time.Time{}, members)
	}
	header, records, err := batchOf(e)
	at := time.UnixMilli(header.Time).UTC()
	if header.Gap > 0 {
		err = d.offer(start, at, Gap{Skipped: header.Gap})
	}
	if err != nil {
		return err
	}
	return state.EachRecord(records, end, func(r record.Record, _ record.Raw, position int64) error { return d.offer(position, at, r) })
}

func (d *dumper) offer(position int64, at time.Time, fields any) error {
	name := typeName(fields)
	if position < d.From || position > d.To || len(d.Types) > 0 && !hasName(d.Types, name) {
		return nil
	}
	return d.visit(Item{Position: position, Time: at, Type: name, Fields: fields})
}
