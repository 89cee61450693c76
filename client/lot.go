package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// shelfLife is how long a message waits for a worker, before it is left to other consumers.
	shelfLife = 250 * time.Millisecond
)

var errLeaseLost = errors.New("the lease on the message has been lost, and it may go to another consumer")

// lot is the messages of one pop, and what is to be told of them.
type lot struct {
	consumer   *consumer
	source     source
	queueID    int32
	poppedAt   int64
	leasedAt   time.Time // or a little before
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

func (r *consumer) newLot(s source, askedAt time.Time, reply *remoting.Command) (*lot, error) {
	header := protocol.ReadHeader(reply)
	l := &lot{consumer: r, source: s, poppedAt: header.Int64("popTime"), leasedAt: askedAt}
	l.leasedAt = l.leasedAt.Add(time.Duration(header.Int64("heldMillis")) * time.Millisecond)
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
			l.failures[i] = Permanent(err)
		}
	}
	if count == 0 || header.Err() != nil {
		return nil, cmp.Or(header.Err(), message.ErrMalformed)
	}
	l.ctx, l.cancel = context.WithCancelCause(r.handlers)
	left := r.trustedLease() - time.Since(l.leasedAt)
	if l.lapse = time.AfterFunc(left, func() { l.cancel(errLeaseLost) }); left <= 0 {
		l.cancel(errLeaseLost)
	}
	r.lots.Store(l, nil)
	return l, nil
}

// trustedLease leaves a handler time to notice that its context has ended.
func (r *consumer) trustedLease() time.Duration { return r.Lease - r.Lease/renewalsPerLease }

// batchEnd returns where the batch that begins at a message ends. One that cannot be read is alone in its batch.
func (l *lot) batchEnd(from, limit int) int {
	for i := from; l.failures != nil && i < limit; i++ {
		if l.failures[i] != nil {
			return max(i, from+1)
		}
	}
	return limit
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
	l.end(from, to, func() {
		for i := from; i < to; i++ {
			s := l.consumer.failure(&l.deliveries[i], cause)
			s.Offsets = l.offsets[i : i+1]
			l.others = append(l.others, s)
		}
	})
}

// failure returns what a broker is to do after a handler's error.
func (c *Consumer) failure(d *Delivery, cause error) protocol.Settlement {
	text := fmt.Sprint(cause) // Unlike Error, it copes with a nil pointer.
	s := protocol.Settlement{Action: protocol.Fail, Millis: -1, Retries: int32(max(0, d.Retries)), Error: text[:min(len(text), protocol.MaxErrorBytes)]}
	if _, isPermanent := errors.AsType[permanent](cause); isPermanent {
		s.Action = protocol.GiveUp
	}
	if len(c.RetryDelays) > 0 {
		s.Millis = c.RetryDelays[min(int(s.Retries), len(c.RetryDelays)-1)].Milliseconds()
	}
	return s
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

// tendLots renews leases until done is closed. What has waited long for a worker is given back instead.
func (r *consumer) tendLots(done <-chan struct{}) {
	interval := r.Lease / renewalsPerLease
	renewals, sweeps := time.Tick(interval), time.Tick(min(interval, shelfLife))
	olderThan := func(age time.Duration) func(*lot) bool {
		return func(l *lot) bool { return time.Since(l.leasedAt) >= age }
	}
	for {
		select {
		case <-sweeps:
			r.shelf.withdraw(olderThan(min(interval, shelfLife)))
		case <-renewals:
			for key := range r.lots.Range {
				if l := key.(*lot); olderThan(interval / 2)(l) {
					l.renew()
				}
			}
		case <-done:
			return
		}
	}
}
