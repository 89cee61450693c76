package auth

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Right is a set of things that may be done with a topic or a group.
type Right uint8

// The rights. For a group, only Subscribe matters.
const (
	Publish Right = 1 << iota
	Subscribe
	AnyRight = Publish | Subscribe // asks for either
)

func (r Right) verb() string {
	return map[Right]string{Publish: "publish to", Subscribe: "read", AnyRight: "use"}[r]
}

// Account is whoever is behind a request. Its rights follow the accounts file; once it has been taken out of that,
// or has a new secret, it has none. Nor has a nil Account.
type Account struct {
	Name   string
	secret string
	key    *signingKey
	rights atomic.Pointer[rights]
}

type rights struct {
	admin, metrics bool
	topics, groups grants
	trusted        addresses // from which its signature is not checked
}

// Those who are in no accounts file, and may do anything.
var (
	Anonymous = newAdmin("anonymous") // when there are no accounts
	server    = newAdmin("a server of the cluster")
	trusted   = newAdmin("a trusted address")
)

func newAdmin(name string) *Account {
	a := &Account{Name: name}
	a.rights.Store(&rights{admin: true})
	return a
}

var noRights rights

func (a *Account) now() *rights {
	if a == nil {
		return &noRights
	}
	return a.rights.Load()
}

// IsCurrent reports whether the account is still in the accounts file, with the same secret.
func (a *Account) IsCurrent() bool { return a.now() != &noRights }

// IsAdmin reports whether the account may do anything.
func (a *Account) IsAdmin() bool { return a.now().admin }

// MayScrape reports whether the account may read the metrics.
func (a *Account) MayScrape() bool { return a.now().admin || a.now().metrics }

// HasTopic reports whether the account has a right to a topic. A group's retries and dead letters go by the right to that group,
// unless the rights to topics name the dead letters.
func (a *Account) HasTopic(topic string, needed Right) bool {
	r := a.now()
	if r.admin {
		return true
	}
	if group, isOfGroup := protocol.GroupOfTopic(topic); isOfGroup {
		if right, named := r.topics.among(protocol.DeadLetterPrefix, topic); named {
			return right&needed != 0
		}
		return r.groups.of(group)&Subscribe != 0
	}
	return r.topics.of(topic)&needed != 0
}

// CheckAdmin is IsAdmin as a refusal.
func (a *Account) CheckAdmin() error {
	if !a.IsAdmin() {
		return a.refuse("make this request, which is for administrators")
	}
	return nil
}

// CheckTopic is HasTopic as a refusal.
func (a *Account) CheckTopic(topic string, needed Right) error {
	if !a.HasTopic(topic, needed) {
		return a.refuse("%s the topic %.200q", needed.verb(), topic)
	}
	return nil
}

// CheckStored is CheckTopic for the topic of a stored message, which the refusal does not give away.
func (a *Account) CheckStored(topic string, needed Right) error {
	if !a.HasTopic(topic, needed) {
		return a.refuse("%s the topic of that message", needed.verb())
	}
	return nil
}

// CheckGroup refuses an account that may not consume as a group.
func (a *Account) CheckGroup(group string) error {
	if r := a.now(); !r.admin && r.groups.of(group)&Subscribe == 0 {
		return a.refuse("consume as the group %.200q", group)
	}
	return nil
}

// CheckReader refuses an account that may not read a topic as a group.
func (a *Account) CheckReader(group, topic string) error {
	return cmp.Or(a.CheckGroup(group), a.CheckTopic(topic, Subscribe))
}

func (a *Account) refuse(format string, args ...any) error {
	name := "nobody"
	if a != nil {
		name = a.Name
	}
	return protocol.Errorf(protocol.NoPermission, "the account %s may not %s", name, fmt.Sprintf(format, args...))
}

// grants give rights by name. An exact name comes first, then the longest pattern, then the default.
type grants struct {
	exact     map[string]Right
	patterns  []pattern // the longest first and, of equally long ones, the one that gives least
	otherwise Right
}

type pattern struct {
	glob  string
	right Right
}

func (g *grants) of(name string) Right {
	right, _ := g.among("", name)
	return right
}

// among looks only at the lines that start with a prefix.
func (g *grants) among(prefix, name string) (_ Right, named bool) {
	if right, named := g.exact[name]; named && strings.HasPrefix(name, prefix) {
		return right, true
	}
	for _, p := range g.patterns {
		if matches, _ := path.Match(p.glob, name); matches && strings.HasPrefix(p.glob, prefix) { // It was checked when it was read.
			return p.right, true
		}
	}
	return g.otherwise, false
}

// parseGrants reads lines such as orders=PUB|SUB.
func parseGrants(lines []string, otherwise string) (g grants, err error) {
	if g.otherwise, err = parseRight(otherwise); err != nil {
		return g, err
	}
	g.exact = map[string]Right{}
	for _, line := range lines {
		name, text, found := strings.Cut(line, "=")
		right, err := parseRight(text)
		if name = strings.TrimSpace(name); !found || protocol.CheckTopicName(strings.ReplaceAll(name, "*", "_")) != nil {
			err = errors.New("must be a name, in which * stands for anything, then = and a right")
		}
		switch {
		case err != nil:
			return g, fmt.Errorf("%q: %w", line, err)
		case strings.Contains(name, "*"):
			g.patterns = append(g.patterns, pattern{name, right})
		default:
			g.exact[name] = right
		}
	}
	slices.SortFunc(g.patterns, func(a, b pattern) int {
		return cmp.Or(cmp.Compare(len(b.glob), len(a.glob)), cmp.Compare(a.right, b.right))
	})
	return g, nil
}

func parseRight(text string) (Right, error) {
	right, known := map[string]Right{
		"": 0, "DENY": 0, "PUB": Publish, "SUB": Subscribe, "PUB|SUB": AnyRight, "SUB|PUB": AnyRight,
	}[strings.ToUpper(strings.ReplaceAll(text, " ", ""))]
	if !known {
		return 0, fmt.Errorf("the right %q is none of PUB, SUB, PUB|SUB and DENY", text)
	}
	return right, nil
}
