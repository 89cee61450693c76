// Package filter decides which messages a subscription wants. It reads only their properties.
//
// An expression is a list of tags or an SQL92 condition; docs/filters.md defines both. It is compiled
// once, and then judges messages without allocating and without keeping anything of them.
package filter

import (
	"fmt"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

const (
	maxExpressionBytes = 128 << 10
	// maxNesting bounds the recursion of both parsing and evaluation.
	maxNesting = 500
)

// Filter is a compiled expression. It is safe for concurrent use. The zero Filter wants everything.
type Filter struct {
	tags      set[string] // of a tag expression
	condition *node       // of an SQL92 expression
	tagHashes set[uint32] // empty if a message with any tag may match
}

// Compile compiles an expression of a kind, "TAG" or "SQL92". The empty kind is "TAG".
func Compile(kind, expression string) (*Filter, error) {
	if len(expression) > maxExpressionBytes {
		return nil, fmt.Errorf("the expression has %d bytes, and the limit is %d", len(expression), maxExpressionBytes)
	}
	switch kind {
	case "", protocol.ExpressionTag:
		return compileTags(expression)
	case protocol.ExpressionSQL92:
		condition, err := parse(expression)
		if err != nil {
			return nil, err
		}
		return &Filter{condition: condition, tagHashes: hashTags(requiredTags(condition))}, nil
	}
	return nil, fmt.Errorf("expressions of type %.40q are not supported", kind)
}

// MayMatch reports whether a message whose tag has this hash is worth reading.
func (f *Filter) MayMatch(tagHash uint32) bool {
	return f.tagHashes.isEmpty() || f.tagHashes.has(tagHash)
}

// Match reports whether a message is wanted, given its properties in wire form. An error means
// that the expression cannot be evaluated for this message, which is then not wanted.
func (f *Filter) Match(properties string) (bool, error) {
	if f.condition == nil {
		return f.tags.isEmpty() || f.tags.has(lookUp(properties, message.PropertyTag+nameEnd)), nil
	}
	e := evaluation{properties: properties}
	result := e.test(f.condition)
	if e.failure != nil {
		return false, e.failure
	}
	return result == yes, nil
}

// Tags returns the tags of a tag expression, which must not be changed. Any other Filter, or a nil one, has none.
func (f *Filter) Tags() []string {
	if f == nil {
		return nil
	}
	return f.tags.members
}
