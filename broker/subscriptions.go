package broker

import (
	"sync"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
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
	if len(group.Members()) == 0 || !b.isMaster {
		return
	}
	wanted := group.Members()[0].Consumer
	for _, member := range group.Members() { // The newest, but a stray broadcasting member does not speak for the others.
		if member.Model != protocol.Broadcasting || wanted.Model == protocol.Broadcasting {
			wanted = member.Consumer
		}
	}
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
