package auth

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Grant is rights to give to an account, or to take from it. In a name, * stands for anything.
type Grant struct {
	Admin, Metrics             bool
	Publish, Subscribe, Groups []string
}

// Give adds rights to an Entry. Whoever may use a topic may also send traces, unless the Entry says otherwise.
func (e *Entry) Give(g Grant) error {
	e.Admin, e.Metrics = e.Admin || g.Admin, e.Metrics || g.Metrics
	namesTraces := slices.ContainsFunc(e.Topics, func(line string) bool { return nameIn(line) == protocol.TraceTopic })
	if len(g.Publish)+len(g.Subscribe) > 0 && !namesTraces {
		g.Publish = append(slices.Clip(g.Publish), protocol.TraceTopic)
	}
	return e.changeRights(g, func(had, right Right) Right { return had | right })
}

// Take removes rights from an Entry.
func (e *Entry) Take(g Grant) error {
	e.Admin, e.Metrics = e.Admin && !g.Admin, e.Metrics && !g.Metrics
	return e.changeRights(g, func(had, right Right) Right { return had &^ right })
}

func (e *Entry) changeRights(g Grant, combine func(had, right Right) Right) (err error) {
	change := func(lines *[]string, otherwise string, names []string, right Right) {
		for _, name := range names {
			if err == nil {
				*lines, err = changeLines(*lines, otherwise, name, func(had Right) Right { return combine(had, right) })
			}
		}
	}
	change(&e.Topics, e.DefaultTopics, g.Publish, Publish)
	change(&e.Topics, e.DefaultTopics, g.Subscribe, Subscribe)
	change(&e.Groups, e.DefaultGroups, g.Groups, Subscribe)
	return err
}

// changeLines changes the right to a name, and to the names that it covers, except for those that are denied by a line of their own.
// A new line starts from what a pattern or the default gave, since it will hide those.
func changeLines(lines []string, otherwise, name string, change func(Right) Right) ([]string, error) {
	if protocol.CheckTopicName(strings.ReplaceAll(name, "*", "_")) != nil {
		return nil, fmt.Errorf("%q is not the name of a topic or a group, nor a pattern with *", name)
	}
	before, err := parseGrants(lines, otherwise)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return straddle(name, nameIn(line)) }); i >= 0 {
		return nil, fmt.Errorf("%q and the line %q both match some names, and neither matches all of the other's: edit the file to say which counts", name, lines[i])
	}
	lines = slices.Clone(lines)
	if !slices.ContainsFunc(lines, func(line string) bool { return nameIn(line) == name }) {
		lines = append(lines, name+"="+rightWords[before.of(name)])
	}
	for i, line := range lines {
		_, text, _ := strings.Cut(line, "=")
		had, _ := parseRight(text) // parseGrants has checked it.
		if covered, _ := path.Match(name, nameIn(line)); covered && change(had) != had && (had != 0 || nameIn(line) == name) {
			lines[i] = nameIn(line) + "=" + rightWords[change(had)]
		}
	}
	return lines, nil
}

// straddle reports whether two patterns overlap without one covering the other.
func straddle(a, b string) bool {
	x, y := strings.Split(a, "*"), strings.Split(b, "*")
	aCovers, _ := path.Match(a, b)
	bCovers, _ := path.Match(b, a)
	agree := func(has func(s, part string) bool, s, t string) bool { return has(s, t) || has(t, s) }
	return len(x) > 1 && len(y) > 1 && !aCovers && !bCovers && agree(strings.HasPrefix, x[0], y[0]) && agree(strings.HasSuffix, x[len(x)-1], y[len(y)-1])
}

var rightWords = map[Right]string{0: "DENY", Publish: "PUB", Subscribe: "SUB", AnyRight: "PUB|SUB"}

func nameIn(line string) string {
	name, _, _ := strings.Cut(line, "=")
	return strings.TrimSpace(name)
}
