package broker

import (
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

func stateOf(half txn.Half) protocol.HalfState {
	switch {
	case half.IsLate:
		return protocol.HalfLate
	case half.Parked:
		return protocol.HalfParked
	case half.Provisional:
		return protocol.HalfProvisional
	default:
		return protocol.HalfOpen
	}
}

// openHalves returns the ids of those that a query may select, oldest first. Their messages have yet to be checked for its key.
func (b *Broker) openHalves(query protocol.HalfQuery) (ids []int64, err error) {
	keep := func(id int64, half txn.Half) {
		if id > query.After && (query.Group == "" || half.Group.Value() == query.Group) && (query.State == "" || stateOf(half) == query.State) {
			ids = append(ids, id)
		}
	}
	if query.Key == "" {
		for id, half := range b.state.Halves {
			keep(id, half)
		}
	} else {
		near, err := b.state.HalvesNear(query.Key)
		if err != nil {
			return nil, err
		}
		if position, isOwn := b.positionIn(query.Key); isOwn {
			near = append(near, position)
		}
		for _, id := range near {
			if half, open := b.state.Half(id); open {
				keep(id, half)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// listHalves answers with a page of the open halves. It first waits for the
// log, since a master that has been replaced would not know of the newest.
func (b *Broker) listHalves(r request) error {
	r.Command = r.Clone()
	b.replica.Submit(nil, replica.Prompt, func(_ []state.Outcome, err error) {
		if err = unwritten(err); err == nil {
			err = answerLater(b, r, func(reader *reader, query protocol.HalfQuery) (protocol.HalfPage, error) {
				return b.readHalves(reader, r.account, query)
			})
		}
		if err != nil {
			b.answer(r.caller, err)
		}
	})
	return nil
}

// checkHalfQuery lets others than administrators ask only about all of a group's halves.
func checkHalfQuery(a *auth.Account, query protocol.HalfQuery) error {
	if query.Group == "" || query.Key != "" {
		return a.CheckAdmin()
	}
	return nil
}

// readHalves refuses rather than leave out a half, since sqltx takes one that is not listed for decided.
func (b *Broker) readHalves(reader *reader, a *auth.Account, query protocol.HalfQuery) (list protocol.HalfPage, err error) {
	if err := checkHalfQuery(a, query); err != nil {
		return list, err
	}
	ids, err := b.openHalves(query)
	var p page
	for _, id := range ids {
		if p.isFull() {
			list.Next = &query
			break
		}
		query.After = id
		half, open := b.state.Half(id)
		if !open {
			continue
		}
		m, err := reader.Held(half.Message)
		if err != nil {
			return list, err
		}
		if query.Database != "" && !strings.HasPrefix(m.Properties.Get(message.PropertySQLTx), query.Database+"-") {
			continue
		}
		if err := a.CheckStored(m.Topic, auth.Publish); err != nil {
			return list, err
		}
		if query.Key == "" || b.isNamed(m, id, query.Key) {
			list.Halves = append(list.Halves, protocol.OpenHalf{
				Message: b.describeOn(&p, m, id), Group: half.Group.Value(), State: stateOf(half), Checks: b.checks.count(id),
			})
		}
	}
	return list, err
}

// recheck has a producer group's open halves, or all, asked about now, and answers with how many there are.
func (b *Broker) recheck(r request) error {
	var query protocol.HalfQuery
	if err := r.decode(&query); err != nil {
		return err
	}
	ids, err := b.openHalves(protocol.HalfQuery{Group: query.Group})
	var rechecked protocol.Rechecked
	b.checks.change(func() {
		for _, id := range ids {
			if b.checks.schedule.Hurry(id) {
				rechecked.Count++
			}
		}
	})
	return succeedUnless(err, r.to, rechecked)
}
