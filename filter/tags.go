package filter

import (
	"errors"
	"strings"

	"github.com/escrowmq/escrowmq/internal/message"
)

// compileTags reads "a || b". There are no wildcards, except that "*" alone, or nothing, is everything.
func compileTags(expression string) (*Filter, error) {
	f := &Filter{}
	if expression = strings.TrimSpace(expression); expression == "" || expression == "*" {
		return f, nil
	}
	for tag := range strings.SplitSeq(expression, "||") {
		if tag = strings.TrimSpace(tag); tag != "" {
			f.tags.add(tag)
		}
	}
	if f.tags.isEmpty() {
		return nil, errors.New("the tag expression names no tag")
	}
	f.tagHashes = hashTags(f.tags.members)
	return f, nil
}

func hashTags(tags []string) (hashes set[uint32]) {
	for _, tag := range tags {
		hashes.add(message.TagHash(tag))
	}
	return hashes
}

// requiredTags returns tags of which a message must have one for a condition to be true,
// or nil if it knows of none.
func requiredTags(n *node) (tags []string) {
	if n.negated {
		return nil
	}
	switch n.op {
	case opIn:
		if n.operands[0].key == message.PropertyTag+nameEnd {
			return n.list.members
		}
	case opAnd:
		for _, term := range n.operands {
			if required := requiredTags(term); required != nil && (tags == nil || len(required) < len(tags)) {
				tags = required
			}
		}
	case opOr:
		for _, term := range n.operands {
			required := requiredTags(term)
			if required == nil {
				return nil
			}
			tags = append(tags, required...)
		}
	}
	return tags
}
