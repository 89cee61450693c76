package broker

import (
	"slices"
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

// logSubscriptions stores what a group's members want. A group with none keeps what it had.
func (b *Broker) logSubscriptions(group string) {
	l := &b.subscriptions
	l.mu.Lock()
	defer l.mu.Unlock()
	members := b.sessions.Members(group)
	if len(members) == 0 {
		return
	}
	settled := l.inFlight.Load() == 0
	stored, wanted := b.state.Consumer(group), members[len(members)-1].Consumer

	wanted.Subscriptions = nil
	if b.now().Sub(b.startedAt) < session.IdleLimit { // Members from before the start may yet be out there.
		wanted.Subscriptions = slices.Clone(stored.Subscriptions)
	}
	for _, member := range members {
		wanted.Subscriptions = append(wanted.Subscriptions, member.Subscriptions...)
	}
	slices.SortFunc(wanted.Subscriptions, protocol.CompareSubscriptions)
	wanted.Subscriptions = slices.Compact(wanted.Subscriptions)
	if settled && wanted.Equal(stored) {
		return
	}
	l.inFlight.Add(1)
	b.replica.Submit(record.Append(nil, &record.Subscriptions{Consumer: wanted}), replica.Prompt,
		func([]state.Outcome, error) { l.inFlight.Add(-1) })
}

// afterSubscriptionsAreStored calls then, at once if no subscriptions are on their way to the log.
func (b *Broker) afterSubscriptionsAreStored(then func()) {
	if b.subscriptions.inFlight.Load() == 0 {
		then()
	} else {
		b.replica.Submit(nil, replica.Prompt, func([]state.Outcome, error) { then() })
	}
}

// filterFor returns what a session wants of a topic: what its pull says, or else its heartbeat,
// or else its group. It never guesses, since a message that is filtered out is passed over for good.
func (b *Broker) filterFor(from *session.Session, group string, inPull protocol.Subscription, pullSays bool) (*filter.Filter, error) {
	subscription, known := b.sessions.Member(from, group).Subscription(inPull.Topic)
	switch {
	case known && (!pullSays || inPull.Expression == subscription.Expression):
		// The heartbeat's type is the right one: the Go pull consumer labels everything a tag expression.
	case pullSays:
		subscription = session.Compile(inPull)
	default:
		stored := slices.DeleteFunc(slices.Clone(b.state.Consumer(group).Subscriptions),
			func(s protocol.Subscription) bool { return s.Topic != inPull.Topic })
		if len(stored) != 1 {
			return nil, protocol.Errorf(protocol.NoSubscription,
				"no heartbeat has said what this member of %.200q wants of %s", group, inPull.Topic)
		}
		subscription = session.Compile(stored[0])
	}
	if subscription.Err != nil {
		return nil, protocol.Errorf(protocol.BadSubscription, "the subscription to %s is not valid: %v", inPull.Topic, subscription.Err)
	}
	return subscription.Filter, nil
}
