package broker

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// An orderly consumer reads a queue only while it has the lease, and trusts a grant for 30 s. Who has a lease is
// in the log. When it runs out is not: each master counts from the last renewal that it saw, or from its own start.

const (
	leaseTick = 200 * time.Millisecond
	// goUnlockDelay is how long the stock Go client keeps a queue that it has unlocked.
	// It unlocks first, and only then stops its handlers and flushes its offsets.
	goUnlockDelay    = time.Second
	maxClientIDBytes = 512
)

// leases says when leases run out.
type leases struct {
	mu     sync.Mutex // held from looking at an owner to submitting what follows from it
	endsAt map[record.Lease]time.Time

	askedAt sync.Map // by group: when it last asked for one
}

func (l *leases) start(held []record.Lease) {
	l.endsAt = map[record.Lease]time.Time{}
	for _, lease := range held {
		l.askedAt.Store(lease.Group, time.Now())
	}
}

// isOrderly reports whether any of a group has lately asked for a lease.
func (l *leases) isOrderly(group string) bool {
	_, asked := l.askedAt.Load(group)
	return asked
}

// leasesIn returns a request's body, and the lease that it asks for on each of its queues.
func (b *Broker) leasesIn(r request) (body protocol.LeaseBody, asked []record.Lease, err error) {
	if err := protocol.DecodeBody(r.Command, &body); err != nil {
		return body, nil, err
	}
	if body.ClientID == "" || len(body.ClientID) > maxClientIDBytes {
		return body, nil, protocol.Errorf(protocol.BadParameter, "the clientId must have 1 to %d bytes", maxClientIDBytes)
	}
	err = r.account.CheckGroup(body.Group)
	for _, ref := range body.Queues {
		err = cmp.Or(err, r.account.CheckTopic(ref.Topic, auth.Subscribe))
	}
	if err != nil {
		return body, nil, err
	}
	body.Queues = slices.DeleteFunc(body.Queues, func(ref protocol.QueueRef) bool {
		_, err := b.findQueue(topic.Queue{Topic: ref.Topic, ID: ref.ID})
		return err != nil
	})
	for _, ref := range body.Queues {
		asked = append(asked, record.Lease{Group: body.Group, Topic: ref.Topic, QueueID: ref.ID, Client: body.ClientID})
	}
	return body, asked, protocol.CheckConsumerGroup(body.Group)
}

// lockQueues grants the queues that are free or already the client's. Even a renewal waits
// for the log, or a master that had been replaced without knowing could prolong a lease.
func (b *Broker) lockQueues(r request) error {
	body, asked, err := b.leasesIn(r)
	if err != nil {
		return err
	}
	granted := protocol.Granted{Queues: []protocol.QueueRef{}}
	if b.consumerOf(r.from, body.Group).Model == protocol.Broadcasting { // The Go client asks all the same.
		granted.Queues = append(granted.Queues, body.Queues...)
		succeedWith(r.to, granted)
		return nil
	}

	l, endsAt := &b.leases, time.Now().Add(b.config.LeaseTime)
	l.askedAt.Store(body.Group, time.Now())
	l.mu.Lock()
	defer l.mu.Unlock()
	var records []byte
	for _, lease := range asked {
		switch b.state.LeaseOwner(lease) {
		case "":
			records = record.Append(records, &lease)
			fallthrough
		case lease.Client:
			l.endsAt[lease] = endsAt
		}
	}
	caller := r.caller
	b.replica.Submit(records, replica.Prompt, func(_ []state.Outcome, err error) {
		if err != nil {
			b.answer(caller, unwritten(err))
			return
		}
		for i, lease := range asked {
			if b.state.LeaseOwner(lease) == lease.Client {
				granted.Queues = append(granted.Queues, body.Queues[i])
			}
		}
		succeedWith(caller.to, granted)
	})
	return nil
}

func (b *Broker) unlockQueues(r request) error {
	_, asked, err := b.leasesIn(r)
	if err != nil {
		return err
	}
	endsAt := time.Now()
	if r.FromStockGo() {
		endsAt = endsAt.Add(goUnlockDelay)
	}
	b.leases.mu.Lock()
	for _, lease := range asked {
		if b.state.LeaseOwner(lease) == lease.Client {
			b.leases.endsAt[lease] = endsAt
		}
	}
	b.leases.mu.Unlock()
	b.logOffsets() // The next owner may ask another master where to go on.
	caller := r.caller
	b.endLeasesThen(func(err error) { b.answer(caller, unwritten(err)) })
	return nil
}

func (b *Broker) endLeases() { b.endLeasesThen(func(error) {}) }

// endLeasesThen ends the leases whose time is up, and has their groups try for them.
func (b *Broker) endLeasesThen(done func(error)) {
	l, now := &b.leases, time.Now()
	for group, at := range l.askedAt.Range {
		if now.Sub(at.(time.Time)) > b.config.LeaseTime+session.Linger {
			l.askedAt.CompareAndDelete(group, at)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	var records []byte
	groups, known := map[string]bool{}, l.endsAt
	l.endsAt = make(map[record.Lease]time.Time, len(known))
	for _, lease := range b.state.Leases() {
		// One that was inherited, or whose grant was on its way at the last look, runs from now.
		if l.endsAt[lease] = cmp.Or(known[lease], now.Add(b.config.LeaseTime)); !l.endsAt[lease].After(now) {
			lease.Ends, groups[lease.Group] = true, true
			records = record.Append(records, &lease)
		}
	}
	if len(records) == 0 {
		done(nil)
		return
	}
	b.replica.Submit(records, replica.Prompt, func(_ []state.Outcome, err error) {
		for group := range groups {
			b.askToRebalance(group)
		}
		done(err)
	})
}
