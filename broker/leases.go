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
	// maxLeases is how many one connection can have.
	maxLeases = 20_000
)

// leases says when leases run out.
type leases struct {
	mu     sync.Mutex // held from looking at an owner to submitting what follows from it
	terms  map[record.Lease]leaseTerm
	counts map[session.ID]int // of terms

	askedAt sync.Map // by group: when it last asked for one
}

type leaseTerm struct {
	endsAt time.Time
	holder session.ID // that last asked for it, or 0
}

// put needs the lock.
func (l *leases) put(lease record.Lease, term leaseTerm) {
	if old, known := l.terms[lease]; known {
		l.counts[old.holder]--
	}
	l.terms[lease] = term
	l.counts[term.holder]++
}

func (l *leases) start(held []record.Lease) {
	l.terms, l.counts = map[record.Lease]leaseTerm{}, map[session.ID]int{}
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
	if err := r.decode(&body); err != nil {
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

	l, term := &b.leases, leaseTerm{endsAt: time.Now().Add(b.config.LeaseTime), holder: r.from.ID}
	l.askedAt.Store(body.Group, time.Now())
	l.mu.Lock()
	defer l.mu.Unlock()
	var (
		records []byte
		refusal error
	)
	for _, lease := range asked {
		switch owner := b.state.LeaseOwner(lease); {
		case owner == "" && l.counts[term.holder] < maxLeases:
			records = record.Append(records, &lease)
			fallthrough
		case owner == lease.Client:
			l.put(lease, term)
		case owner == "" && refusal == nil:
			refusal = b.errLimit(protocol.Unavailable, leaseLimit, "a connection can lock %d queues", maxLeases)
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
		if refusal != nil && len(granted.Queues) == 0 { // Otherwise the client must hear which it has.
			b.answer(caller, refusal)
			return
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
	b.logOffsets() // The next owner may ask another master where to go on.
	l, term := &b.leases, leaseTerm{endsAt: time.Now(), holder: r.from.ID}
	l.mu.Lock()
	defer l.mu.Unlock()
	asked = slices.DeleteFunc(asked, func(lease record.Lease) bool { return b.state.LeaseOwner(lease) != lease.Client })
	if r.FromStockGo() {
		term.endsAt = term.endsAt.Add(goUnlockDelay)
	}
	for _, lease := range asked {
		l.put(lease, term)
	}
	if r.FromStockGo() { // They end when their time is up.
		asked = nil
	}
	caller := r.caller
	b.logEnds(asked, func(err error) { b.answer(caller, unwritten(err)) })
	return nil
}

// endLeases ends the leases whose time is up.
func (b *Broker) endLeases() {
	l, now := &b.leases, time.Now()
	for group, at := range l.askedAt.Range {
		if now.Sub(at.(time.Time)) > b.config.LeaseTime+session.Linger {
			l.askedAt.CompareAndDelete(group, at)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	var ended []record.Lease
	known := l.terms
	l.terms, l.counts = make(map[record.Lease]leaseTerm, len(known)), map[session.ID]int{}
	for lease, term := range known {
		if term.endsAt.After(now) { // Its grant may still be on its way.
			l.put(lease, term)
		}
	}
	for _, lease := range b.state.Leases() {
		term := cmp.Or(known[lease], leaseTerm{endsAt: now.Add(b.config.LeaseTime)}) // One that was inherited runs from now.
		if l.put(lease, term); !term.endsAt.After(now) {
			ended = append(ended, lease)
		}
	}
	b.logEnds(ended, func(error) {})
}

// logEnds ends leases, and has their groups try for them. It needs the lock.
func (b *Broker) logEnds(ended []record.Lease, done func(error)) {
	if len(ended) == 0 {
		done(nil)
		return
	}
	var records []byte
	groups := map[string]bool{}
	for _, lease := range ended {
		lease.Ends, groups[lease.Group] = true, true
		records = record.Append(records, &lease)
	}
	b.replica.Submit(records, replica.Prompt, func(_ []state.Outcome, err error) {
		for group := range groups {
			b.askToRebalance(group)
		}
		done(err)
	})
}
