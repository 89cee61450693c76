package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Linger is how long a subscription still counts after its last member has gone. That member
// may only have lost its connection, and the Go client says nothing on a new one until its
// next heartbeat, up to 30 s later.
const Linger = 60 * time.Second

// Group is a consumer group at one moment. It is never changed, only replaced.
// The methods of a nil Group are those of one with no members.
type Group struct {
	members   []*Member // by session id
	wishes    []Wish    // by topic and expression
	disagrees bool
}

// Wish is a subscription that a member has, or had until lately.
type Wish struct {
	Subscription
	Members []*Member
	until   time.Time // if there are no members
}

// Members returns the members, oldest session first.
func (g *Group) Members() []*Member {
	if g == nil {
		return nil
	}
	return g.members
}

// Clients returns one member for each client id, in the order of the ids. A consumer heartbeats to each
// broker of the group, and may have reconnected. Listed twice, it would leave queues with no owner.
func (g *Group) Clients() []*Member {
	members := slices.Clone(g.Members())
	slices.Reverse(members) // Its newest session is the likeliest to be alive.
	slices.SortStableFunc(members, func(a, b *Member) int { return cmp.Compare(a.ClientID, b.ClientID) })
	return slices.CompactFunc(members, func(a, b *Member) bool { return a.ClientID == b.ClientID })
}

// ClientIDs returns the ids of Clients.
func (g *Group) ClientIDs() (ids []string) {
	for _, m := range g.Clients() {
		ids = append(ids, m.ClientID)
	}
	return ids
}

// Member returns a session's membership, or nil.
func (g *Group) Member(s *Session) *Member {
	if i := slices.IndexFunc(g.Members(), func(m *Member) bool { return m.Session == s }); i >= 0 {
		return g.members[i]
	}
	return nil
}

// Disagrees reports whether there is a wish that some live member does not share.
func (g *Group) Disagrees() bool { return g != nil && g.disagrees }

// Wishes returns every distinct subscription, in the order of protocol.CompareSubscriptions.
func (g *Group) Wishes() []Wish {
	if g == nil {
		return nil
	}
	return g.wishes
}

// WishesFor returns the distinct subscriptions to one topic.
func (g *Group) WishesFor(topic string) []Wish {
	wishes := g.Wishes()
	first := slices.IndexFunc(wishes, func(w Wish) bool { return w.Topic == topic })
	if first < 0 {
		return nil
	}
	end := first + 1
	for end < len(wishes) && wishes[end].Topic == topic {
		end++
	}
	return wishes[first:end]
}

// with returns the group with other members, as of now. It is nil if nothing would be left of it.
func (g *Group) with(members []*Member, now time.Time) *Group {
	next := &Group{members: members}
	for _, w := range g.Wishes() {
		if len(w.Members) > 0 {
			w.Members, w.until = nil, now.Add(Linger)
		}
		if w.until.After(now) {
			next.wishes = append(next.wishes, w)
		}
	}
	for _, m := range members {
		for _, subscription := range m.subscriptions {
			w := next.wish(subscription)
			w.Members = append(w.Members, m)
		}
	}
	next.disagrees = slices.ContainsFunc(next.wishes, func(w Wish) bool { return len(w.Members) < len(members) })
	if len(next.members)+len(next.wishes) == 0 {
		return nil
	}
	return next
}

// wish finds or adds a wish, in a Group that is still being made.
func (g *Group) wish(subscription Subscription) *Wish {
	i, found := slices.BinarySearchFunc(g.wishes, subscription.Subscription, func(w Wish, wanted protocol.Subscription) int {
		return protocol.CompareSubscriptions(w.Subscription.Subscription, wanted)
	})
	if !found {
		g.wishes = slices.Insert(g.wishes, i, Wish{Subscription: subscription})
	}
	return &g.wishes[i]
}
