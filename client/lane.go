package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// maxRequestBytes is the size at which a request takes no further call.
	maxRequestBytes = 1 << 20
	// maxDoubt is how long one request is repeated. Brokers remember its results for three times as long.
	maxDoubt = 5 * time.Minute
)

// call is something that a lane carries.
type call[T any] struct {
	item       T
	operations int // the most that it can add to a request, and then how many it has
	bytes      int

	ctx     context.Context
	expires time.Time // if ctx has no deadline
	link    atomic.Pointer[link]
	// claimed is set by whoever gets to it first: the lane, to send it, or its caller, to give it up.
	claimed atomic.Bool

	done    chan struct{}
	results protocol.Results
	err     error
}

func (c *call[T]) start(ctx context.Context, operations, bytes int) *call[T] {
	if _, has := ctx.Deadline(); !has {
		c.expires = time.Now().Add(DefaultPatience)
	}
	c.ctx, c.operations, c.bytes, c.done = ctx, operations, bytes, make(chan struct{})
	return c
}

// whyOver returns why nobody wants the call any more, or nil.
func (c *call[T]) whyOver() error {
	if !c.expires.IsZero() && time.Now().After(c.expires) {
		return context.DeadlineExceeded
	}
	return context.Cause(c.ctx)
}

// wait returns the result of a call with one operation.
func (c *call[T]) wait() (protocol.Result, error) {
	select {
	case <-c.done:
	case <-c.ctx.Done():
		why := gaveUp(context.Cause(c.ctx), c.link.Load().lastTrouble())
		if c.claimed.CompareAndSwap(false, true) {
			return protocol.Result{}, notStored(why)
		}
		select {
		case <-c.done:
		default:
			return protocol.Result{}, unknown(why)
		}
	}
	if c.err != nil {
		return protocol.Result{}, c.err
	}
	if refusal := c.results[0].Refusal; refusal != nil {
		return protocol.Result{}, notStored(refusal)
	}
	return c.results[0], nil
}

// lane carries calls to one broker group in order, with one request in flight. What comes meanwhile makes the next
// request, so they grow with the load and a lone caller waits for no timer. A request is repeated as it is until it is answered.
type lane[T any] struct {
	link   *link
	encode func(calls []*call[T]) *remoting.Command
	// move, if set, may put a call on another lane while this one is in trouble.
	move func(*call[T]) bool
	// ended, if set, is told of each call that has its results or its error.
	ended func(*call[T])

	mu      sync.Mutex
	pending []*call[T]
	idle    chan struct{} // nil unless it is running; closed when it stops
}

func (l *lane[T]) add(c *call[T]) {
	c.link.Store(l.link)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending = append(l.pending, c); l.idle == nil {
		l.idle = make(chan struct{})
		go l.run()
	}
}

// flush waits until the lane has nothing to do.
func (l *lane[T]) flush(ctx context.Context) error {
	l.mu.Lock()
	idle := l.idle
	if l.mu.Unlock(); idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return gaveUp(context.Cause(ctx), l.link.lastTrouble())
	}
}

func (l *lane[T]) run() {
	for pause := (backoff{}); l.goesOn(); {
		conn, err := l.link.connect(l.link.ctx)
		if err != nil {
			l.prune(err)
			pause.wait(l.link.ctx)
		} else if calls := l.take(); len(calls) > 0 {
			l.carry(conn, calls)
		}
	}
}

func (l *lane[T]) goesOn() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 {
		close(l.idle)
		l.idle = nil
	}
	return l.idle != nil
}

// take claims the calls of the next request.
func (l *lane[T]) take() []*call[T] {
	l.mu.Lock()
	count, operations, bytes := 0, 0, 0
	for _, c := range l.pending {
		if operations, bytes = operations+c.operations, bytes+c.bytes; count > 0 && (operations > protocol.MaxPacked || bytes > maxRequestBytes) {
			break
		}
		count++
	}
	calls := l.pending[:count]
	l.pending = append(make([]*call[T], 0, len(l.pending)), l.pending[count:]...)
	l.mu.Unlock()
	return slices.DeleteFunc(calls, func(c *call[T]) bool {
		if c.ctx.Err() == nil && c.claimed.CompareAndSwap(false, true) {
			return false
		}
		l.end(c, notStored(context.Cause(c.ctx)))
		return true
	})
}

// prune deals with the calls that are waiting behind a failure.
func (l *lane[T]) prune(failure error) {
	l.mu.Lock()
	waiting := l.pending
	l.pending = nil
	l.mu.Unlock()
	waiting = slices.DeleteFunc(waiting, func(c *call[T]) bool {
		switch why := cmp.Or(context.Cause(l.link.ctx), c.whyOver()); {
		case why != nil:
			l.end(c, notStored(gaveUp(why, failure)))
		case isFinal(failure):
			l.end(c, notStored(failure))
		default:
			return l.move != nil && l.move(c)
		}
		return true
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = append(waiting, l.pending...)
}

// carry sends one request, and ends its calls.
func (l *lane[T]) carry(conn *connection, calls []*call[T]) {
	request, began := l.encode(calls), time.Now()
	reply, err := l.link.call(l.link.ctx, conn, request, 0)
	verdict, ended := unknown, make([]bool, len(calls))
	if isFinal(err) {
		verdict = notStored
	}
	for pause := (backoff{}); err != nil && !isFinal(err); reply, err = l.link.ask(l.link.ctx, request) {
		l.prune(err)
		for i, c := range calls {
			if why := c.whyOver(); why != nil && !ended[i] {
				l.end(c, unknown(gaveUp(why, err)))
				ended[i] = true
			}
		}
		if !slices.Contains(ended, false) || !pause.wait(l.link.ctx) || time.Since(began) > maxDoubt {
			err = gaveUp(cmp.Or(context.Cause(l.link.ctx), context.DeadlineExceeded), err)
			break
		}
	}
	if err == nil {
		err = spread(reply, calls)
	}
	if err != nil {
		err = verdict(err)
	}
	for i, c := range calls {
		if !ended[i] && (err != nil || !l.movesOn(c)) {
			l.end(c, err)
		}
	}
}

// movesOn gives a call to another lane, if this one's broker has no room for it now.
func (l *lane[T]) movesOn(c *call[T]) bool {
	if l.move == nil || c.results[0].Refusal == nil || isFinal(c.results[0].Refusal) {
		return false
	}
	_ = l.link.note(c.results[0].Refusal)
	c.claimed.Store(false)
	return l.move(c)
}

// spread gives each call its part of a reply.
func spread[T any](reply *remoting.Command, calls []*call[T]) error {
	var results protocol.Results
	if err := protocol.Unpack(reply, &results); err != nil {
		return fmt.Errorf("the reply cannot be read: %w", err)
	}
	for _, c := range calls {
		if len(results) < c.operations {
			return errors.New("the reply lacks results")
		}
		c.results, results = results[:c.operations], results[c.operations:]
	}
	return nil
}

func (l *lane[T]) end(c *call[T], err error) {
	c.err = err
	if close(c.done); l.ended != nil {
		l.ended(c)
	}
}

// lanes are the lanes of one kind, made as they are needed.
type lanes[T any] struct {
	open  func(broker string) *lane[T]
	byKey sync.Map
}

type laneKey struct {
	broker string
	number int32
}

func (ls *lanes[T]) to(broker string, number int32) *lane[T] {
	l, known := ls.byKey.Load(laneKey{broker, number})
	if !known {
		l, _ = ls.byKey.LoadOrStore(laneKey{broker, number}, ls.open(broker))
	}
	return l.(*lane[T])
}

// flush waits until each lane has had nothing to do. It goes round twice, since calls can move from one to another.
func (ls *lanes[T]) flush(ctx context.Context) (err error) {
	for range 2 {
		for _, l := range ls.byKey.Range {
			err = cmp.Or(err, l.(*lane[T]).flush(ctx))
		}
	}
	return err
}
