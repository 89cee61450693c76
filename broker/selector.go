package broker

import (
	"slices"

	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/session"
)

// verdict is what a pull does with a message.
type verdict uint8

const (
	passOver     verdict = iota
	deliver              // to the puller
	handOff              // to another member, who wants it
	handOffMaybe         // to a member who has just left, should it return
	expire               // into the group's dead letters
)

// selector judges messages for one pull. A queue has one owner in a group, so when members
// disagree, the owner's pull must not pass over what only the others want.
type selector struct {
	own       *filter.Filter
	screens   bool           // it is worth reading the properties before the rest
	now       int64          // 0 if nothing expires for this group
	group     *session.Group // nil unless others may want what the puller does not
	member    *session.Member
	ofRetries bool
	others    []session.Wish // for this topic

	failures    int64 // of the filter to evaluate
	lastFailure error
}

// selectorFor returns a pull's selector, for the group as it is now.
func (b *Broker) selectorFor(p *pull) (selector, error) {
	members := b.sessions.Group(p.group)
	s := selector{member: members.Member(p.from), ofRetries: p.queue.Topic == protocol.RetryPrefix+p.group}
	subscription, err := subscriptionOf(p, s.member, members)
	if err != nil {
		return s, err
	}
	s.own, s.screens = subscription.Filter, subscription.Type == protocol.ExpressionSQL92
	if !group.IsTool(p.group) {
		s.now = b.now().UnixMilli()
	}
	// A pull that brings its own filter is a member's only if a heartbeat says so.
	if !members.Disagrees() || s.member == nil && p.own != nil || s.member != nil && s.member.Model == protocol.Broadcasting {
		return s, nil
	}
	if s.member == nil {
		return s, errUnknownMember(p)
	}
	s.group = members
	s.others = slices.DeleteFunc(slices.Clone(members.WishesFor(p.queue.Topic)), func(w session.Wish) bool {
		return w.Err != nil || slices.Contains(w.Members, s.member)
	})
	return s, nil
}

// subscriptionOf returns what a pull wants: what it says itself, or else what its session's
// heartbeat said, or else the only thing that anybody in its group wants. It never guesses
// further, since a message that is filtered out is passed over for good.
func subscriptionOf(p *pull, member *session.Member, members *session.Group) (session.Subscription, error) {
	subscription, known := member.Subscription(p.queue.Topic)
	switch wishes := members.WishesFor(p.queue.Topic); {
	case known && (p.own == nil || p.own.Expression == subscription.Expression):
		// The heartbeat's type is the right one: the Go pull consumer labels everything a tag expression.
	case p.own != nil:
		subscription = session.Compile(*p.own)
	case len(wishes) == 1:
		subscription = wishes[0].Subscription
	default:
		return subscription, errUnknownMember(p)
	}
	return subscription, errBadFilter(subscription)
}

func errUnknownMember(p *pull) error {
	return protocol.Errorf(protocol.NoSubscription, "no heartbeat has said what this member of %.200q wants of %s", p.group, p.queue.Topic)
}

func errBadFilter(subscription session.Subscription) error {
	if subscription.Err == nil {
		return nil
	}
	return protocol.Errorf(protocol.BadSubscription, "the subscription to %s is not valid: %v", subscription.Topic, subscription.Err)
}

// mayWant reports whether a message whose tag has this hash is worth reading.
func (s *selector) mayWant(tagHash uint32) bool {
	return s.own.MayMatch(tagHash) || slices.ContainsFunc(s.others, func(w session.Wish) bool { return w.Filter.MayMatch(tagHash) })
}

// mayWantProperties is mayWant for a message's properties.
func (s *selector) mayWantProperties(properties message.Properties) bool {
	matches, err := s.own.Match(string(properties))
	return matches || err != nil || slices.ContainsFunc(s.others, func(w session.Wish) bool { return w.Wants(properties) })
}

func (s *selector) judge(m *record.Message) verdict {
	v := s.recipient(m)
	if m.ExpiresAt != 0 && s.now > m.ExpiresAt && (v == deliver || v == handOff) {
		return expire
	}
	return v
}

func (s *selector) recipient(m *record.Message) verdict {
	matches, err := s.own.Match(string(m.Properties))
	if err != nil {
		s.failures, s.lastFailure = s.failures+1, err
	}
	if !matches {
		return demand(s.others, m)
	}
	// Every member subscribes to all retries, so these go by the topic that they were sent to.
	// One that nobody wants any more has still to be consumed.
	if s.ofRetries && s.group != nil {
		topic := m.Properties.Get(message.PropertyRetryTopic)
		if own, _ := s.member.Subscription(topic); !own.Wants(m.Properties) && demand(s.group.WishesFor(topic), m) != passOver {
			return handOff
		}
	}
	return deliver
}

// demand says whether any of some wishes is for a message.
func demand(wishes []session.Wish, m *record.Message) verdict {
	v := passOver
	for _, w := range wishes {
		if !w.Wants(m.Properties) {
			continue
		}
		if len(w.Members) > 0 {
			return handOff
		}
		v = handOffMaybe
	}
	return v
}
