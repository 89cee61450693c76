// Package deadletter keeps the messages that are set aside for a consumer group: dead letters, which wait
// for an operator, and handoffs, which wait for the member that wants them.
package deadletter

import (
	"iter"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/ordered"
)

// Letter is a message that has been set aside.
type Letter = held.Item

// Table holds letters by group. The zero Table is empty. It is not safe for concurrent use.
type Table struct {
	groups map[string]*ordered.List[Letter]
}

// Add sets a letter aside for a group. The table keeps the name.
func (t *Table) Add(group string, letter Letter) {
	if t.groups == nil {
		t.groups = map[string]*ordered.List[Letter]{}
	}
	if t.groups[group] == nil {
		t.groups[group] = new(ordered.List[Letter])
	}
	t.groups[group].Insert(letter)
}

func (t *Table) of(group string) *ordered.List[Letter] {
	if letters := t.groups[group]; letters != nil {
		return letters
	}
	return new(ordered.List[Letter])
}

// Find returns one of a group's letters, or nil.
func (t *Table) Find(group string, id int64) *Letter { return t.of(group).Find(Letter{ID: id}) }

// Remove takes out one of a group's letters, and reports whether it was there.
func (t *Table) Remove(group string, id int64) bool {
	_, found := t.of(group).Remove(Letter{ID: id})
	if t.Count(group) == 0 {
		delete(t.groups, group)
	}
	return found
}

// Count returns how many letters a group has.
func (t *Table) Count(group string) int { return t.of(group).Len() }

// Len returns how many letters all groups have.
func (t *Table) Len() (total int) {
	for _, letters := range t.groups {
		total += letters.Len()
	}
	return total
}

// After yields a group's letters with ids above id, oldest first.
func (t *Table) After(group string, id int64) iter.Seq[Letter] {
	return t.of(group).From(Letter{ID: id + 1})
}

// Groups returns the groups that have letters, in no order.
func (t *Table) Groups() (names []string) {
	for name := range t.groups {
		names = append(names, name)
	}
	return names
}

// Code is the table's layout in a checkpoint.
func (t *Table) Code(c *codec.Codec) {
	codec.Map(c, &t.groups, func(group *string, letters **ordered.List[Letter]) {
		if c.String(group); c.Reading() {
			*letters = new(ordered.List[Letter])
		}
		(*letters).Code(c, func(letter, before *Letter) {
			c.Delta(&letter.ID, before.ID)
			letter.Code(c, letter.ID)
		})
	})
}
