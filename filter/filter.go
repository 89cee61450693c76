// Package filter decides which messages a subscription wants. It reads only their properties.
package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Filter is a compiled expression. It is safe for concurrent use. The zero Filter wants everything.
type Filter struct {
	tags      []string
	tagHashes []uint32
}

// Compile compiles an expression of a kind, "TAG" or "SQL92". The empty kind is "TAG".
func Compile(kind, expression string) (*Filter, error) {
	if kind != "" && kind != protocol.ExpressionTag {
		return nil, fmt.Errorf("expressions of type %q are not supported", kind)
	}
	return compileTags(expression)
}

// compileTags reads "a || b". There are no wildcards, except that "*" alone, or nothing, is everything.
func compileTags(expression string) (*Filter, error) {
	f := &Filter{}
	if expression = strings.TrimSpace(expression); expression == "" || expression == "*" {
		return f, nil
	}
	for tag := range strings.SplitSeq(expression, "||") {
		if tag = strings.TrimSpace(tag); tag != "" {
			f.tags, f.tagHashes = append(f.tags, tag), append(f.tagHashes, message.TagHash(tag))
		}
	}
	if f.tags == nil {
		return nil, errors.New("the tag expression names no tag")
	}
	return f, nil
}

// MayMatch reports whether a message whose tag has this hash is worth reading.
func (f *Filter) MayMatch(tagHash uint32) bool {
	return f.tags == nil || slices.Contains(f.tagHashes, tagHash)
}

// Match reports whether a message is wanted, given its properties in wire form.
func (f *Filter) Match(properties string) (bool, error) {
	return f.tags == nil || slices.Contains(f.tags, message.Properties(properties).Get(message.PropertyTag)), nil
}
