package session

import (
	"fmt"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Flags returns what is amiss among the group's live members.
func (g *Group) Flags() (flags []protocol.Flag) {
	flag := func(kind protocol.FlagKind, format string, args ...any) {
		flags = append(flags, protocol.Flag{Kind: kind, Detail: fmt.Sprintf(format, args...)})
	}
	var (
		live        = slices.DeleteFunc(slices.Clone(g.Wishes()), func(w Wish) bool { return len(w.Members) == 0 })
		sharesWork  = slices.ContainsFunc(g.Members(), func(m *Member) bool { return m.Model != protocol.Broadcasting })
		subscribers = 0 // to the topic of the wish at hand
	)
	for i, w := range live {
		if w.Err != nil {
			flag(protocol.FlagBadFilter, "%s gets nothing of %s: %v", w.Members[0].ClientID, w.Topic, w.Err)
		}
		if subscribers += len(w.Members); i+1 < len(live) && live[i+1].Topic == w.Topic {
			if sharesWork {
				flag(protocol.FlagFiltersDiffer, "members want both %.80q and %.80q of %s", w.Expression, live[i+1].Expression, w.Topic)
			}
			continue
		}
		if subscribers < len(g.members) && sharesWork {
			flag(protocol.FlagTopicsDiffer, "only %d of %d members subscribe to %s, so the others' share of its queues goes unread",
				subscribers, len(g.members), w.Topic)
		}
		subscribers = 0
	}

	seen := map[[2]string]int{} // A consumer heartbeats to each broker of the group.
	for _, m := range g.Members() {
		key := [2]string{m.ClientID, m.Session.Via}
		if seen[key]++; seen[key] == 2 && sharesWork {
			flag(protocol.FlagDuplicateClientID, "several members have the client id %s, so they read the same queues", m.ClientID)
		}
	}
	return flags
}
