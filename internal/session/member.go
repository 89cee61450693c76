package session

import (
	"slices"

	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// Member is a session's membership of a consumer group. It is never changed, only replaced.
type Member struct {
	Session  *Session
	ClientID string
	protocol.Consumer
	subscriptions map[string]Subscription // by topic
}

// Subscription is what a member wants of one topic.
type Subscription struct {
	protocol.Subscription
	Filter *filter.Filter
	Err    error // why there is no Filter
}

// Compile returns a subscription with its filter, or with the reason that it has none.
func Compile(wanted protocol.Subscription) Subscription {
	compiled, err := filter.Compile(wanted.Type, wanted.Expression)
	return Subscription{Subscription: wanted, Filter: compiled, Err: err}
}

// Wants reports whether a message with these properties passes the filter. Without one, none does.
func (s Subscription) Wants(properties message.Properties) bool {
	if s.Filter == nil {
		return false
	}
	matches, _ := s.Filter.Match(string(properties))
	return matches
}

// Subscription returns what m wants of a topic. A nil Member wants nothing.
func (m *Member) Subscription(topic string) (Subscription, bool) {
	if m == nil {
		return Subscription{}, false
	}
	subscription, ok := m.subscriptions[topic]
	return subscription, ok
}

// renew returns the member that a heartbeat describes: m itself, if nothing has changed.
func (m *Member) renew(s *Session, clientID string, consumer protocol.Consumer) *Member {
	slices.SortFunc(consumer.Subscriptions, protocol.CompareSubscriptions)
	if m != nil && m.ClientID == clientID && m.Equal(consumer) {
		return m
	}
	next := &Member{Session: s, ClientID: clientID, Consumer: consumer, subscriptions: map[string]Subscription{}}
	for _, wanted := range consumer.Subscriptions {
		next.subscriptions[wanted.Topic] = Compile(wanted)
	}
	return next
}
