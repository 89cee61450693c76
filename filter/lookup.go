package filter

import "strings"

// The separators of properties in wire form.
const (
	nameEnd  = "\x01"
	valueEnd = '\x02'
)

// lookUp returns the value of a property, or "" if there is none. The key is its name and nameEnd:
// searching for that is quicker than walking through the pairs. Of a repeated name the last value
// counts, as it does for the clients, which read properties into a map.
func lookUp(properties, key string) (found string) {
	for rest := properties; ; {
		start := strings.Index(rest, key)
		if start < 0 {
			return found
		}
		value, after, _ := strings.Cut(rest[start+len(key):], string(valueEnd))
		if value != "" && (start == 0 || rest[start-1] == valueEnd) {
			found = value
		}
		rest = after
	}
}
