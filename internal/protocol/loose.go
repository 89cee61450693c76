package protocol

import (
	"bytes"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

// DecodeLooseBody is DecodeBody for what RocketMQ's servers write, where a map's keys can be bare numbers or
// whole objects. Each such key is read as its text, so that numbers fit a Go map with integer keys.
func DecodeLooseBody(c *remoting.Command, v any) error {
	return DecodeBody(&remoting.Command{Body: quoteKeys(c.Body)}, v)
}

// A key is read once, and once more for each key that it is part of. maxKeyDepth bounds that.
const maxKeyDepth = 16

func quoteKeys(loose []byte) (strict []byte) {
	const pastKey = -1
	var (
		itemStarts         = []int{0} // where in strict the current item begins, at each depth
		inString, escaping bool
	)
	for _, c := range loose {
		depth := len(itemStarts) - 1
		switch {
		case inString:
			inString, escaping = escaping || c != '"', !escaping && c == '\\'
		case c == '"':
			inString = true
		case c == '{' || c == '[':
			itemStarts = append(itemStarts, len(strict)+1)
		case (c == '}' || c == ']') && depth > 0:
			itemStarts = itemStarts[:depth]
		case c == ',':
			itemStarts[depth] = len(strict) + 1
		case c == ':' && itemStarts[depth] != pastKey && depth <= maxKeyDepth:
			key := bytes.TrimSpace(strict[itemStarts[depth]:])
			// Keys within keys are not quoted again, which would double their length each time.
			if !bytes.HasPrefix(key, []byte(`"`)) && !bytes.Contains(key, []byte(`\"`)) {
				strict = append(strict[:itemStarts[depth]], EncodeBody(string(key))...)
			}
			itemStarts[depth] = pastKey
		}
		strict = append(strict, c)
	}
	return strict
}
