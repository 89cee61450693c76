// Package ordered is a sorted list for millions of small values.
//
// The values lie in leaves of a few hundred, with no pointer for each, so they cost little
// more than their own size and nothing for the collector to scan. Values that arrive in
// order, as most do, fill the leaves completely.
package ordered

import (
	"iter"
	"slices"
	"sort"

	"github.com/escrowmq/escrowmq/internal/codec"
)

const leafSize = 256

// Value is what a List holds. Values that compare equal are the same one.
type Value[T any] interface {
	Compare(T) int
}

// List is a sorted set. The zero List is empty. It is not safe for concurrent use.
type List[T Value[T]] struct {
	leaves [][]T // none is empty
	length int
}

// Len returns the number of values.
func (l *List[T]) Len() int { return l.length }

// search returns where a value is or belongs. The list must not be empty.
func (l *List[T]) search(key T) (leaf, index int, found bool) {
	// Most values come at the end, and go from the front.
	if last := len(l.leaves) - 1; l.leaves[last][len(l.leaves[last])-1].Compare(key) < 0 {
		return last, len(l.leaves[last]), false
	}
	if order := l.leaves[0][0].Compare(key); order >= 0 {
		return 0, 0, order == 0
	}
	leaf = sort.Search(len(l.leaves), func(i int) bool { return l.leaves[i][0].Compare(key) > 0 }) - 1
	index, found = slices.BinarySearchFunc(l.leaves[leaf], key, T.Compare)
	return leaf, index, found
}

// Insert adds a value that is not in the list.
func (l *List[T]) Insert(value T) {
	if l.length++; l.length == 1 {
		l.leaves = [][]T{{value}}
		return
	}
	leaf, index, _ := l.search(value)
	if full := l.leaves[leaf]; len(full) == leafSize {
		// Splitting where the value goes leaves a full leaf behind a run of ascending values.
		at := max(index, leafSize/2)
		l.leaves = slices.Insert(l.leaves, leaf+1, append(make([]T, 0, leafSize), full[at:]...))
		if l.leaves[leaf] = full[:at]; index == at {
			leaf, index = leaf+1, 0
		}
	}
	l.leaves[leaf] = slices.Insert(l.leaves[leaf], index, value)
}

// Find returns the value that equals key, or nil. It may be changed in ways that keep its order.
func (l *List[T]) Find(key T) *T {
	if l.length > 0 {
		if leaf, index, found := l.search(key); found {
			return &l.leaves[leaf][index]
		}
	}
	return nil
}

// Remove takes out the value that equals key, and returns it.
func (l *List[T]) Remove(key T) (value T, found bool) {
	if l.length == 0 {
		return value, false
	}
	leaf, index, found := l.search(key)
	if !found {
		return value, false
	}
	l.length--
	switch values := l.leaves[leaf]; {
	case len(values) == 1:
		l.leaves = slices.Delete(l.leaves, leaf, leaf+1)
		return values[0], true
	case index == 0:
		l.leaves[leaf] = values[1:]
		return values[0], true
	default:
		value = values[index]
		l.leaves[leaf] = slices.Delete(values, index, index+1)
		return value, true
	}
}

// From yields, in order, the values that are not less than key. The list must not change meanwhile.
func (l *List[T]) From(key T) iter.Seq[T] {
	return func(yield func(T) bool) {
		if l.length == 0 {
			return
		}
		leaf, index, _ := l.search(key)
		for _, values := range l.leaves[leaf:] {
			for _, value := range values[index:] {
				if !yield(value) {
					return
				}
			}
			index = 0
		}
	}
}

// All yields the values in order. The list must not change meanwhile.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		if l.length > 0 {
			l.From(l.leaves[0][0])(yield)
		}
	}
}

// Code is the list's layout in a checkpoint. element is given the value before, so that it can code differences.
func (l *List[T]) Code(c *codec.Codec, element func(value, before *T)) {
	var value, before T
	length := c.Length(l.length)
	if !c.Reading() {
		for _, values := range l.leaves {
			for _, value = range values {
				element(&value, &before)
				before = value
			}
		}
		return
	}
	*l = List[T]{length: length}
	for i := range length {
		if i%leafSize == 0 {
			l.leaves = append(l.leaves, make([]T, 0, min(leafSize, length-i)))
		}
		element(&value, &before)
		c.Require(i == 0 || before.Compare(value) <= 0)
		before, l.leaves[i/leafSize] = value, append(l.leaves[i/leafSize], value)
	}
}
