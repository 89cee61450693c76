package client

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	minLease = 100 * time.Millisecond
	// renewalsPerLease leaves time for a renewal to get through a change of master.
	renewalsPerLease = 5
)

var errLeaseLost = errors.New("the lease on the message has been lost, and it may go to another consumer")

// lot is the messages of one pop, and what is to be told of them.
type lot struct {
	consumer   *consumer
	source     source
	queueID    int32
	poppedAt   int64
	receivedAt time.Time
	deliveries []Delivery
	offsets    []int64       // apart from the deliveries, which handlers may change
	failures   map[int]error // of those whose bodies cannot be read
	next       int           // the first that no worker has begun, under the shelf's lock

	ctx    context.Context // its handlers'
	cancel context.CancelCauseFunc
	lapse  *time.Timer

	mu       sync.Mutex
	ended    []bool
	open     int
	acked    []int64
	others   []protocol.Settlement
	renewing bool
	queued   bool // a call is on its lane that will take all of the above
}

func (r *consumer) newLot(s source, reply *remoting.Command) (*lot, error) {
	header := protocol.ReadHeader(reply)
	l := &lot{consumer: r, source: s, poppedAt: header.Int64("popTime"), receivedAt: time.Now()}
	count := message.Count(reply.Body)
	l.deliveries, l.offsets, l.ended, l.open = make([]Delivery, count), make([]int64, count), make([]bool, count), count
	m, rest := message.Message{Topic: s.Topic}, reply.Body
	for i := range count {
		var err error
		if rest, err = m.Decode(rest); err != nil {
			return nil, err
		}
		l.queueID, l.offsets[i] = m.QueueID, m.QueueOffset
		if err := l.deliveries[i].fill(&m, s.broker); err != nil {
			if l.failures == nil {
				l.failures = map[int]error{}
			}
			l.failures[i] = err
		}
	}
	if count == 0 || header.Err() != nil {
		return nil, cmp.Or(header.Err(), message.ErrMalformed)
	}
	l.ctx, l.cancel = context.WithCancelCause(r.handlers)
	l.lapse = time.AfterFunc(r.trustedLease(), func() { l.cancel(errLeaseLost) })
	r.lots.Store(l, nil)
	return l, nil
}

// trustedLease leaves a margin for the pop's way through the log and the network.
func (r *consumer) trustedLease() time.Duration { return r.Lease - r.Lease/renewalsPerLease }

// unreadable fails a batch that has a message which cannot be read. Its retries part that one from the others in the end.
func (l *lot) unreadable(from, to int) error {
	for i := from; l.failures != nil && i < to; i++ {
		if err := l.failures[i]; err != nil && to-from == 1 {
			return Permanent(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *lot) acknowledge(from, to int) {
	l.end(from, to, func() { l.acked = append(l.acked, l.offsets[from:to]...) })
}

func (l *lot) release(from, to int) {
	if from < to {
		l.end(from, to, func() {
			l.others = append(l.others, protocol.Settlement{Action: protocol.Release, Offsets: l.offsets[from:to]})
		})
	}
}

func (l *lot) fail(from, to int, cause error) {
	action, text := protocol.Fail, cause.Error()
	if _, isPermanent := errors.AsType[permanent](cause); isPermanent {
		action = protocol.GiveUp
	}
	l.end(from, to, func() {
		for i := from; i < to; i++ {
			retries, millis := max(0, l.deliveries[i].Retries), int64(-1)
			if delays := l.consumer.RetryDelays; len(delays) > 0 {
				millis = delays[min(retries, len(delays)-1)].Milliseconds()
			}
			l.others = append(l.others, protocol.Settlement{
				Action: action, Offsets: l.offsets[i : i+1], Millis: millis, Retries: int32(retries), Error: text[:min(len(text), protocol.MaxErrorBytes)],
			})
		}
	})
}

// end notes what has become of some messages.
func (l *lot) end(from, to int, note func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	note()
	for i := from; i < to; i++ {
		l.ended[i] = true
	}
	if l.open -= to - from; l.open == 0 {
		l.lapse.Stop()
		l.cancel(nil)
		l.consumer.lots.Delete(l)
	}
	l.queue()
}

func (l *lot) renew() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewing = true
	l.queue()
}

func (l *lot) queue() {
	if !l.queued {
		l.queued = true
		c := &call[settling]{item: settling{lot: l}}
		l.consumer.settlements.to(l.source.broker, 0).add(c.start(context.Background(), len(l.ended)+2, 0))
	}
}

// settling is a lot's part of one request.
type settling struct {
	lot       *lot
	renewedAt time.Time // if its last settlement renews the lease
}

// appendSettlements takes all that there is to tell.
func (s *settling) appendSettlements(dst []protocol.Settlement) []protocol.Settlement {
	l, first := s.lot, len(dst)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.acked) > 0 {
		dst = append(dst, protocol.Settlement{Action: protocol.Acknowledge, Offsets: l.acked})
	}
	dst = append(dst, l.others...)
	if l.renewing && l.open > 0 {
		renewal := protocol.Settlement{Action: protocol.Extend, Millis: l.consumer.Lease.Milliseconds()}
		for i, ended := range l.ended {
			if !ended {
				renewal.Offsets = append(renewal.Offsets, l.offsets[i])
			}
		}
		dst, s.renewedAt = append(dst, renewal), time.Now()
	}
	for i := range dst[first:] {
		dst[first+i].Topic, dst[first+i].QueueID, dst[first+i].PoppedAt = l.source.Topic, l.queueID, l.poppedAt
	}
	l.acked, l.others, l.renewing, l.queued = nil, nil, false, false
	return dst
}

func (r *consumer) encodeSettlements(calls []*call[settling]) *remoting.Command {
	body := protocol.Settlements{Group: r.Group, MaxRetries: r.askedRetries()}
	for _, c := range calls {
		before := len(body.Settlements)
		body.Settlements = c.item.appendSettlements(body.Settlements)
		c.operations = len(body.Settlements) - before
	}
	return packed(protocol.Settle, &body)
}

// settled acts on what a broker has made of a lot's settlements. Those that are lost only make their messages come again.
func (r *consumer) settled(c *call[settling]) {
	l := c.item.lot
	switch {
	case !c.claimed.Load():
		l.mu.Lock()
		defer l.mu.Unlock()
		l.queued = false
	case c.err != nil || c.item.renewedAt.IsZero():
	case c.results[len(c.results)-1].Refusal != nil:
		l.cancel(errLeaseLost)
	case l.ctx.Err() == nil:
		l.lapse.Reset(r.trustedLease() - time.Since(c.item.renewedAt))
	}
}

// renewLeases goes on until done is closed. What has waited all this time for a worker is given back instead.
func (r *consumer) renewLeases(done <-chan struct{}) {
	interval := r.Lease / renewalsPerLease
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-done:
			return
		}
		isOld := func(l *lot) bool { return time.Since(l.receivedAt) >= interval/2 }
		r.shelf.withdraw(isOld)
		for key := range r.lots.Range {
			if l := key.(*lot); isOld(l) {
				l.renew()
			}
		}
	}
}
