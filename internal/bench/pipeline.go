package bench

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Busy is the result with which RocketMQ sheds a request that has waited too long, without acting on it.
const Busy = 2

// script is the work of one lane: an endless series of operations, each of one or more requests.
// Its methods run on a connection's reader, so they must be quick. It may reuse its requests.
type script interface {
	// begin returns the first request of the next operation, or nil if there is no more to do.
	begin(now time.Time) *remoting.Command
	// advance takes a reply. It returns the operation's next request, or else the number of
	// messages that the operation completed.
	advance(reply *remoting.Command) (next *remoting.Command, messages int, err error)
}

// pipeline keeps one request in flight on each of its lanes. A lane is no goroutine, only
// a chain of callbacks: each reply sends the next request.
type pipeline struct {
	meter    *Meter
	lanes    sync.WaitGroup
	replies  atomic.Int64
	stopping atomic.Bool
	failure  atomic.Pointer[error]
}

// pipelined returns a Load.Run that plays a script on each of t.InFlight lanes.
func (t *Topic) pipelined(newScript func(lane int) script) func(context.Context, *Meter) error {
	return func(ctx context.Context, meter *Meter) error {
		conns := make([]*remoting.Conn, t.Connections)
		for i := range conns {
			// A measurement may end before the connections are up, and that is no failure.
			conn, err := t.dial(context.WithoutCancel(ctx), t.Broker)
			if err != nil {
				return fmt.Errorf("reach the broker: %w", err)
			}
			defer hangUp(conn)
			conns[i] = conn
		}

		p := &pipeline{meter: meter}
		defer context.AfterFunc(ctx, func() { p.stopping.Store(true) })()
		p.lanes.Add(t.InFlight)
		for i := range t.InFlight {
			l := &lane{pipeline: p, conn: conns[i*len(conns)/t.InFlight], script: newScript(i)}
			l.callback = l.onReply
			l.begin(time.Now())
		}
		return p.wait()
	}
}

// wait returns once every lane has ended or the broker has gone silent.
func (p *pipeline) wait() error {
	ended := make(chan struct{})
	go func() {
		p.lanes.Wait() // At the latest, hanging up ends the lanes.
		close(ended)
	}()
	for {
		replies := p.replies.Load()
		select {
		case <-ended:
			if failure := p.failure.Load(); failure != nil {
				return *failure
			}
			return nil
		case <-time.After(Patience):
			if p.replies.Load() == replies {
				return fmt.Errorf("the broker has left requests unanswered for %v", Patience)
			}
		}
	}
}

func (p *pipeline) fail(err error) {
	p.failure.CompareAndSwap(nil, &err)
	p.stopping.Store(true)
}

type lane struct {
	*pipeline
	conn     *remoting.Conn
	script   script
	callback func(*remoting.Command, error) // onReply, bound once to save an allocation a request
	request  *remoting.Command              // the one in flight
	began    time.Time                      // of the current operation
}

func (l *lane) begin(now time.Time) {
	if !l.stopping.Load() {
		if request := l.script.begin(now); request != nil {
			l.began = now
			l.send(request)
			return
		}
	}
	l.lanes.Done()
}

func (l *lane) send(request *remoting.Command) {
	l.request = request
	l.conn.Go(request, l.callback)
}

func (l *lane) onReply(reply *remoting.Command, err error) {
	if err == nil {
		err = l.advance(reply)
	}
	if err != nil {
		l.fail(requestFailed(l.conn, l.request, err))
		l.lanes.Done()
	}
}

func (l *lane) advance(reply *remoting.Command) error {
	l.replies.Add(1)
	if reply.Code == Busy && time.Since(l.began) < Patience {
		l.meter.Refused()
		l.send(l.request)
		return nil
	}
	next, messages, err := l.script.advance(reply)
	switch {
	case err != nil:
		return err
	case next != nil:
		l.send(next)
	default:
		now := time.Now()
		l.meter.Record(messages, now.Sub(l.began))
		l.begin(now)
	}
	return nil
}
