package admin

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/filter"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// toolGroup is the one under which RocketMQ's tools read. Brokers keep nothing for it.
	toolGroup = "TOOLS_CONSUMER"
	// tailRound is how often Tail looks for new queues and masters.
	tailRound = 10 * time.Second
)

// TailOptions say what Tail reads.
type TailOptions struct {
	Topic string
	// Since is where it begins. The zero time stands for now.
	Since time.Time
	// Filter is a tag expression or, with SQL, an SQL92 condition.
	Filter string
	SQL    bool
	// UntilEnd has it return at the ends that the queues had when it began.
	UntilEnd bool
	// Failed, if it is set, is told of each failure that it rides out.
	Failed func(error)
}

type tailedQueue struct {
	broker string
	id     int32
}

// tail is one call of Tail.
type tail struct {
	*Client
	TailOptions
	from  time.Time // Since, or else when it began
	stop  context.CancelCauseFunc
	visit func(Message) error

	mu   sync.Mutex // keeps visits apart
	next map[tailedQueue]*int64
}

// Tail visits a topic's messages, with their whole bodies, in the order of each queue. It joins no group and moves no offset.
// It goes on through changes of master, and returns ctx's error or visit's when there is one.
func (c *Client) Tail(ctx context.Context, options TailOptions, visit func(Message) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := &tail{Client: c, TailOptions: options, from: cmp.Or(options.Since, time.Now()), stop: stop, visit: visit, next: map[tailedQueue]*int64{}}
	if _, err := filter.Compile(t.filterType(), t.Filter); err != nil {
		return err
	}
	for isFirst := true; ; isFirst = false {
		err := t.round(ctx, isFirst)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case t.UntilEnd || err != nil && (len(t.next) == 0 || refusedWith(err, protocol.NoPermission)):
			return err
		case err != nil:
			if t.Failed != nil {
				t.Failed(err)
			}
			select {
			case <-time.After(slowPoll):
			case <-ctx.Done():
			}
		}
	}
}

func (t *tail) filterType() string {
	if t.SQL {
		return protocol.ExpressionSQL92
	}
	return protocol.ExpressionTag
}

// round reads from each broker group for a while. One that fails does not stop the others.
func (t *tail) round(ctx context.Context, isFirst bool) error {
	masters, err := t.MastersOrMissing(ctx, t.Topic)
	if err != nil {
		return err
	}
	var readers errgroup.Group
	for _, m := range masters {
		readers.Go(func() error { return on(m, func(m Master) error { return t.readBroker(ctx, m, isFirst) }) })
	}
	return readers.Wait()
}

func (t *tail) readBroker(ctx context.Context, m Master, isFirst bool) error {
	var overview protocol.Overview
	if err := t.ask(ctx, m, protocol.GetOverview, protocol.OverviewQuery{Topic: t.Topic}, &overview); err != nil {
		return err
	}
	conn, err := t.dial(ctx, m.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	readers, ctx := errgroup.WithContext(ctx)
	for _, q := range overview.Topics[0].Queues {
		readers.Go(func() error {
			next, err := t.placeIn(ctx, conn, m, q, isFirst)
			if err != nil {
				return err
			}
			for end := time.Now().Add(tailRound); err == nil && (t.UntilEnd && *next < q.End || !t.UntilEnd && time.Now().Before(end)); {
				err = t.pull(ctx, conn, m, q.ID, next, time.Until(end))
			}
			return err
		})
	}
	return readers.Wait()
}

// placeIn returns the offset that is to be read next. In a queue that it meets only later, that goes by the time.
func (t *tail) placeIn(ctx context.Context, conn *remoting.Conn, m Master, q protocol.QueueStatus, isFirst bool) (*int64, error) {
	key := tailedQueue{m.Name, q.ID}
	t.mu.Lock()
	next := t.next[key]
	t.mu.Unlock()
	if next != nil {
		return next, nil
	}
	if next = &q.End; !isFirst || !t.Since.IsZero() {
		reply, err := t.callOn(ctx, conn, 0, remoting.NewRequest(protocol.OffsetByTime, nil,
			remoting.Text("topic", t.Topic), remoting.Int("queueId", q.ID), remoting.Int("timestamp", bound(t.from))))
		if err != nil {
			return nil, err
		}
		header := protocol.ReadHeader(reply)
		if *next = header.Int64("offset"); header.Err() != nil {
			return nil, cmp.Or(protocol.Refusal(reply), header.Err())
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next[key] = next
	return next, nil
}

func (t *tail) pull(ctx context.Context, conn *remoting.Conn, master Master, queueID int32, next *int64, wait time.Duration) error {
	if t.UntilEnd {
		wait = 0
	}
	reply, err := t.callOn(ctx, conn, wait, remoting.NewRequest(protocol.Pull, nil,
		remoting.Text("consumerGroup", toolGroup), remoting.Text("topic", t.Topic), remoting.Int("queueId", queueID),
		remoting.Int("queueOffset", *next), remoting.Int("sysFlag", protocol.PullHasFilter|protocol.PullMayWait),
		remoting.Int("suspendTimeoutMillis", wait.Milliseconds()+1),
		remoting.Text("expressionType", t.filterType()), remoting.Text("subscription", t.Filter)))
	if err != nil {
		return err
	}
	header := protocol.ReadHeader(reply)
	after := header.Int64("nextBeginOffset")
	if header.Err() != nil { // Every answer but a refusal has it.
		return cmp.Or(protocol.Refusal(reply), header.Err())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for rest, m := reply.Body, new(message.Message); len(rest) > 0 && ctx.Err() == nil; {
		if rest, err = m.Decode(rest); err != nil {
			return err
		}
		d := protocol.Describe(m, message.OffsetID(m.StoreHost, m.Position), math.MaxInt)
		d.Offset, *next = new(m.QueueOffset), m.QueueOffset+1
		if err := t.visit(Message{Broker: master.Name, Message: d}); err != nil {
			t.stop(err)
		}
	}
	if ctx.Err() == nil {
		*next = after
	}
	return ctx.Err()
}
