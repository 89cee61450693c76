package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	timersPerSecond = 2000
	// A timer's delay is from this to twice this. RocketMQ's rounding would undo a shorter one.
	shortestDelay = timerRounding
	// longPoll is how long the broker may hold a pull.
	longPoll = Patience / 2
)

// Lateness is the Workload of a steady flow of timers with random delays. The latency is from a
// timer's due time until a long-polling consumer has it, so the broker's clock must agree with ours.
func Lateness(ctx context.Context, topic *Topic) (Load, error) {
	ends, err := topic.offsets(ctx, protocol.MaxOffset)
	if err != nil {
		return Load{}, err
	}
	return topic.Sending(ctx, func(ctx context.Context, meter *Meter) error {
		return (&timerFlow{topic: topic, meter: meter, pending: map[string]time.Time{}}).run(ctx, ends)
	})
}

// timerFlow sets timers and receives them.
type timerFlow struct {
	topic *Topic
	meter *Meter

	mu      sync.Mutex
	pending map[string]time.Time // when each timer that is on its way is due, by id
}

// errAllReceived ends the consumers of a flow that went well.
var errAllReceived = errors.New("every timer has been received")

// run sets timers until ctx ends, and receives them from the given offsets until it has them all.
func (f *timerFlow) run(ctx context.Context, offsets []int64) error {
	flowing, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	var conns [2]*remoting.Conn
	for i := range conns {
		conn, err := f.topic.dial(flowing, f.topic.Broker)
		if err != nil {
			return fmt.Errorf("reach the broker: %w", err)
		}
		defer hangUp(conn)
		conns[i] = conn
	}
	producer, consumer := conns[0], conns[1]

	var consumers sync.WaitGroup
	for queue, offset := range offsets {
		p := newPuller(f.topic.everything(), queue, Span{First: offset, End: math.MaxInt64}, longPoll)
		p.visit = f.receive
		consumers.Go(func() { end(p.readOnce(flowing, consumer)) })
	}
	sender := newSource(f.topic, 0, "").newSender()
	for range atRate(timersPerSecond, ctx, flowing) {
		f.set(producer, sender, end)
	}
	end(f.awaitPending(flowing))
	consumers.Wait()
	if err := context.Cause(flowing); !errors.Is(err, errAllReceived) {
		return err
	}
	return nil
}

// set sends one timer without waiting for the reply. One that the broker is too busy for is given up.
func (f *timerFlow) set(conn *remoting.Conn, s *sender, fail func(error)) {
	now := time.Now()
	due := now.Add(shortestDelay + rand.N(shortestDelay)).Truncate(time.Millisecond)
	s.properties = deliverAt(due)
	request := s.begin(now)
	id := s.id
	f.mu.Lock()
	f.pending[id] = due
	f.mu.Unlock()

	conn.Go(request, func(reply *remoting.Command, err error) {
		if err == nil && reply.Code == Busy {
			f.meter.Refused()
			f.take(id)
			return
		}
		if err == nil {
			err = protocol.Refusal(reply)
		}
		if err != nil {
			fail(requestFailed(conn, request, err))
		}
	})
}

func (f *timerFlow) receive(m *message.Message) error {
	id := m.Properties.Get(message.PropertyID)
	due, pending := f.take(id)
	if !pending {
		return fmt.Errorf("the message %q came twice, or was never sent", id)
	}
	f.meter.Arrived(time.Since(due))
	return nil
}

func (f *timerFlow) take(id string) (due time.Time, pending bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	due, pending = f.pending[id]
	delete(f.pending, id)
	return due, pending
}

// awaitPending returns errAllReceived, or what kept it from that.
func (f *timerFlow) awaitPending(ctx context.Context) error {
	for deadline := time.Now().Add(Patience); ; {
		f.mu.Lock()
		missing := len(f.pending)
		f.mu.Unlock()
		if missing == 0 {
			return errAllReceived
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d timers have not come %v after the last was set", missing, Patience)
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}
