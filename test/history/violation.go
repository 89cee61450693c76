package history

import (
	"fmt"
	"strings"
)

// Kind is a way in which a promise is broken.
type Kind string

// The kinds of Violation.
const (
	Lost        Kind = "lost"        // acknowledged or read, and now in no queue
	Undelivered Kind = "undelivered" // committed, and in no queue although all has settled
	Duplicated  Kind = "duplicated"  // in the queues more than once
	Leaked      Kind = "leaked"      // a half that is visible without a commit
	Invented    Kind = "invented"    // visible, but never sent, or refused
	Altered     Kind = "altered"     // its body is not the one sent
	Moved       Kind = "moved"       // not where its receipt or a reader had it
	Disordered  Kind = "disordered"  // its offset is not above that of the one before it
)

// Violation is a promise broken for one message.
type Violation struct {
	Kind   Kind
	ID     string
	Detail string
}

// Violations is the error of a failed check, sorted by kind and id.
type Violations []Violation

// Error gives the first few violations of each kind, and counts the rest.
func (v Violations) Error() string {
	const shownPerKind = 5
	var text strings.Builder
	counts := map[Kind]int{}
	for _, one := range v {
		if counts[one.Kind]++; counts[one.Kind] <= shownPerKind {
			fmt.Fprintf(&text, "\n%s: %s: %s", one.Kind, one.ID, one.Detail)
		}
	}
	return fmt.Sprintf("broken promises: %v%s", counts, &text)
}
