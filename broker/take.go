package broker

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	popping "github.com/escrowmq/escrowmq/internal/pop"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// maxShownToJava is the highest count of attempts that a Java consumer is shown. From 16 on it acknowledges
// a message that fails, which would so be dropped in silence rather than become a dead letter.
const maxShownToJava = 15

// popTurnsLife is how long unused turns are kept at least. A group that pops less often starts at the first queue each time.
const popTurnsLife = 10 * time.Minute

// popTurns lets one group's pops of a topic follow each other without waiting for the log in between.
type popTurns struct {
	mu     sync.Mutex // held from looking at an offer to submitting the Pop, and never by a replica.Done
	turn   int
	queues map[consumequeue.ID]*popsInFlight
	idle   bool // since the last pruning
	pruned bool
}

// popsInFlight is what the state does not show yet of a queue.
type popsInFlight struct {
	count  atomic.Int32
	missed atomic.Bool // by one of them, so that next is not where the group will be
	next   int64       // where the last of them ends
}

// lockTurns returns a pop's turns, locked.
func (b *Broker) lockTurns(p *pop) *popTurns {
	for key := (groupTopic{p.group, p.queue.Topic}); ; {
		found, known := b.popTurns.Load(key)
		if !known {
			found, _ = b.popTurns.LoadOrStore(key.clone(), &popTurns{queues: map[consumequeue.ID]*popsInFlight{}})
		}
		turns := found.(*popTurns)
		if turns.mu.Lock(); !turns.pruned {
			turns.idle = false
			return turns
		}
		turns.mu.Unlock()
	}
}

// prunePopTurns forgets the turns that have not been used since it last ran, and have nothing in flight.
func (b *Broker) prunePopTurns() {
	for key, found := range b.popTurns.Range {
		turns := found.(*popTurns)
		turns.mu.Lock()
		turns.pruned, turns.idle = turns.idle, true
		for _, inFlight := range turns.queues {
			turns.pruned = turns.pruned && inFlight.count.Load() == 0
		}
		if turns.pruned {
			b.popTurns.Delete(key)
		}
		turns.mu.Unlock()
	}
}

// taker is one try at serving a pop.
type taker struct {
	*Broker
	p        *pop
	selector *selector
	settings protocol.GroupSettings
}

func (t taker) inOrder() bool { return t.p.asksForOrder || t.settings.InOrder }

// takeFrom tries the queues in turn. If it takes from one, it sees to the answer. Otherwise
// it returns when a delivery next lapses, or 0. A queue that cannot be read holds up no other.
func (t taker) takeFrom(from *topic.Topic) (taken bool, lapsesAt int64, failure error) {
	if t.settings.InOrder && !t.p.asksForOrder { // It would consume a batch side by side.
		t.p.maxRecords = 1
	}
	turns := t.lockTurns(t.p)
	defer turns.mu.Unlock()
	first, count := t.p.queue.ID, int32(1)
	if first == protocol.AnyQueue {
		first, count = int32(turns.turn%len(from.Queues)), int32(len(from.Queues))
	}
	for i := range count {
		q := t.queueOf(from, (first+i)%int32(len(from.Queues)))
		if turns.queues[q.number] == nil {
			turns.queues[q.number] = new(popsInFlight)
		}
		r, offer := t.look(q, turns.queues[q.number])
		if r == nil {
			lapsesAt = min(cmp.Or(lapsesAt, offer.LapsesAt), cmp.Or(offer.LapsesAt, lapsesAt))
			continue
		}
		if err := t.take(q, r, offer, turns.queues[q.number]); errors.Is(err, remoting.ErrClosed) {
			return false, 0, err
		} else if err != nil {
			t.log.Error("cannot serve a pop", "topic", from.Name, "queue", q.name.ID, "error", err)
			failure = err
			continue
		}
		turns.turn = int(q.name.ID) + 1
		return true, 0, nil
	}
	return false, lapsesAt, failure
}

// look returns a queue's offer and, if there is something to do, the beginning of the record that does it.
func (t taker) look(q queue, inFlight *popsInFlight) (*record.Pop, popping.Offer) {
	isBehind := inFlight.count.Load() > 0 // First, since the state only catches up.
	ref := record.PopRef{Group: t.p.group, Queue: uint32(q.number), At: t.now().UnixMilli()}
	offer, started := t.state.Offer(ref, t.inOrder(), t.p.maxRecords)
	switch {
	case isBehind && (t.inOrder() || len(offer.Lapsed) > 0 || inFlight.missed.Load()): // Those in flight wake this pop when they land.
		return nil, popping.Offer{}
	case isBehind:
		offer.Next, started = inFlight.next, true
	case !started:
		offer.Next, _ = startOffset(q, t.p.fromLast)
	}
	// An empty queue needs no place yet, since it will be read from its beginning.
	if len(offer.Lapsed) == 0 && (!offer.Fresh || offer.Next >= q.end) && (started || q.end == 0) {
		return nil, offer
	}
	return &record.Pop{
		PopRef: ref, Until: ref.At + t.p.invisibleMillis, InOrder: t.inOrder(), Starts: !started, From: offer.Next, Next: offer.Next,
	}, offer
}

// take reads what is on offer, and submits the record.
func (t taker) take(q queue, r *record.Pop, offer popping.Offer, inFlight *popsInFlight) (err error) {
	reader := t.readers.Get().(*reader)
	if len(offer.Lapsed) > 0 {
		err = t.collectLapsed(reader, q, r, offer.Lapsed)
	} else {
		t.p.next = max(r.From, q.oldest)
		err = t.collect(reader, &t.p.pull, q, t.selector)
		r.Next, r.Fresh = t.p.next, reader.delivered
	}
	if r.Next > r.From || len(r.Again)+len(r.Done) > 0 { // The next pop meets the error first.
		err = nil
	}
	if err = cmp.Or(t.storeSetAside(reader, &t.p.pull, t.selector), err); err != nil {
		t.readers.Put(reader)
		return err
	}

	count, urgency := len(r.Fresh)+len(r.Again), replica.Prompt
	if count == 0 {
		urgency = replica.Lazy
	}
	inFlight.next = r.Next
	if inFlight.count.Add(1) == 1 {
		inFlight.missed.Store(false)
	}
	charged := t.p.from.Charge(len(reader.wire))
	t.replica.Submit(record.Append(reader.setAside[:0], r), urgency, func(outcomes []state.Outcome, err error) {
		defer t.p.from.Release(charged)
		defer t.readers.Put(reader)
		if err == nil && outcomes[0].Missed {
			inFlight.missed.Store(true)
		}
		inFlight.count.Add(-1)
		t.held.wake(q.name)
		switch {
		case err != nil:
			protocol.Refuse(t.p.finish(), unwritten(err))
		case outcomes[0].Missed || count == 0:
			t.p.from.Later(t.p.serve)
		default:
			t.offsets.lift(offsetKey{r.Group, q.number})
			t.rates.add(groupTopic{r.Group, q.name.Topic}, count, len(reader.wire))
			t.p.reply(protocol.Success, r, max(0, q.end-r.Next), reader.wire)
		}
	})
	return nil
}

// collectLapsed is collect for deliveries that have lapsed. It notes in r what it has done with each.
func (t taker) collectLapsed(reader *reader, q queue, r *record.Pop, lapsed []popping.Delivery) (err error) {
	reader.wire, reader.setAside = reader.wire[:0], reader.setAside[:0]
	slices.SortFunc(lapsed, popping.Delivery.Compare)
	for _, d := range lapsed {
		var first int64
		if first, reader.entries, err = t.state.Entries(q.number, max(d.Offset, q.oldest), 1, reader.entries); err != nil {
			return err
		}
		if first != d.Offset || len(reader.entries) == 0 { // Retention has counted it as discarded.
			r.Done = append(r.Done, d.Offset)
			continue
		}
		e := reader.entries[0]
		if len(r.Again) > 0 && len(reader.wire)+int(e.Size) > t.p.maxBytes || len(reader.setAside) > maxScanBytes {
			return nil
		}
		if !t.p.from.Reserve(int(e.Size)) {
			return remoting.ErrClosed
		}
		m, err := reader.Message(e.Body, e.Size)
		if err == nil {
			err = checkStored(t.p.account, m)
		}
		if err != nil {
			return err
		}
		if c := t.giveUpOn(m, e.Position, d); c != nil {
			if reader.setAside, err = t.appendCopy(reader.setAside, c); err != nil {
				return err
			}
			r.Done = append(r.Done, d.Offset)
			continue
		}
		if m.Reconsumes += d.Failures(); t.p.isJava {
			m.Reconsumes = min(m.Reconsumes, maxShownToJava)
		}
		noteError(m, d.LastError())
		reader.wire, r.Again = t.appendFor(t.p.from, reader.wire, t.queued(m, e, d.Offset)), append(r.Again, d.Offset)
	}
	return nil
}

// giveUpOn returns the copy that takes the place of a lapsed delivery, or nil if it is to be delivered again.
func (t taker) giveUpOn(m *record.Message, position int64, d popping.Delivery) *record.Message {
	v := t.selector.judge(m)
	isSpent := d.Final || m.Reconsumes+d.Failures() > maxRetries(t.settings, t.p.maxRetries)
	var c *record.Message
	switch {
	case isSpent || v == passOver:
		c = t.copyDelivery(t.p.group, m, position, deliver)
	case v != deliver:
		c = t.setAside(t.p.group, m, position, v)
	default:
		return nil
	}
	switch c.Reconsumes += d.Failures(); {
	case d.Final:
		bury(c, because(reasonGivenUp, d.LastError()))
	case isSpent:
		bury(c, because(ranOutOfRetries(c), d.LastError()))
	case v == passOver:
		bury(c, because("it was never acknowledged, and its group no longer subscribes to it", d.LastError()))
	default: // Having been wanted once, it must not be filtered out.
		c.Redelivery.Optional = false
		noteError(c, d.LastError())
	}
	return c
}
