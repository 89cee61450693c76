package broker

import (
	"sync"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
)

// Push consumers say what they want only in heartbeats, and the Go client sends none when it
// reconnects. So each group's subscriptions are logged, for a restarted broker to go by.

// loggedSubscriptions orders the writes of subscriptions.
type loggedSubscriptions struct {
	mu       sync.Mutex   // held from reading a group's members to submitting what they want
	inFlight atomic.Int32 // writes that the state may not show yet
}

// logSubscriptions stores what a group wants. A group with no members keeps what it had.
func (b *Broker) logSubscriptions(name string) {
	l := &b.subscriptions
	l.mu.Lock()
	defer l.mu.Unlock()
	group := b.sessions.Group(name)
	if len(group.Members()) == 0 {
		return
	}
	wanted := group.Members()[len(group.Members())-1].Consumer
	wanted.Subscriptions = nil
	for _, wish := range group.Wishes() {
		wanted.Subscriptions = append(wanted.Subscriptions, wish.Subscription.Subscription)
	}
	if l.inFlight.Load() == 0 && wanted.Equal(b.state.Consumer(name)) {
		return
	}
	l.inFlight.Add(1)
	b.replica.Submit(record.Append(nil, &record.Subscriptions{Consumer: wanted}), replica.Prompt,
		func([]state.Outcome, error) { l.inFlight.Add(-1) })
}

// subscriptionsAreStored reports whether none are on their way to the log.
func (b *Broker) subscriptionsAreStored() bool { return b.subscriptions.inFlight.Load() == 0 }

// filterFor returns what a pull wants: what it says itself, or else what its session's
// heartbeat said, or else the only thing that anybody in its group wants. It never guesses
// further, since a message that is filtered out is passed over for good.
func (b *Broker) filterFor(p *pull, group *session.Group) (*filter.Filter, error) {
	subscription, known := group.Member(p.from).Subscription(p.queue.Topic)
	switch wishes := group.WishesFor(p.queue.Topic); {
	case known && (p.own == nil || p.own.Expression == subscription.Expression):
		// The heartbeat's type is the right one: the Go pull consumer labels everything a tag expression.
	case p.own != nil:
		subscription = session.Compile(*p.own)
	case len(wishes) == 1:
		subscription = wishes[0].Subscription
	default:
		return nil, protocol.Errorf(protocol.NoSubscription,
			"no heartbeat has said what this member of %.200q wants of %s", p.group, p.queue.Topic)
	}
	if subscription.Err != nil {
		return nil, protocol.Errorf(protocol.BadSubscription, "the subscription to %s is not valid: %v", p.queue.Topic, subscription.Err)
	}
	return subscription.Filter, nil
}
