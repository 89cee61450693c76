package client

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// consumer is one run of Consume. Its fetchers (fetch.go) put lots (lot.go) on a shelf (shelf.go), from which its workers take.
type consumer struct {
	Consumer
	*links
	handle   func(context.Context, []Delivery) error
	log      *slog.Logger
	clientID string

	shelf       *shelf
	settlements lanes[settling]
	lots        sync.Map // of the *lot that are not done with

	handlers       context.Context // ends when their time to drain is up
	cancelHandlers context.CancelFunc
}

func (c *Client) consume(ctx context.Context, config Consumer, handle func(context.Context, []Delivery) error) error {
	if err := config.complete(); err != nil {
		return err
	}
	r := &consumer{Consumer: config, handle: handle, log: c.config.Log.With("group", config.Group), clientID: newClientID(), shelf: newShelf(&config)}
	r.handlers, r.cancelHandlers = context.WithCancel(context.WithoutCancel(ctx))
	defer r.cancelHandlers()
	r.links = newLinks(c, r.heartbeat(), r.takeHandoff)
	defer r.close()
	r.settlements.open = func(broker string) *lane[settling] {
		return &lane[settling]{link: r.to(broker), encode: r.encodeSettlements, ended: r.settled}
	}
	if err := persist(ctx, r.checkSubscriptions); err != nil {
		if ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil
		}
		return err
	}
	r.run(ctx)
	return nil
}

func (r *consumer) heartbeat() protocol.HeartbeatBody {
	member := protocol.Consumer{
		Group: r.Group, Type: protocol.ConsumePush, Model: protocol.Clustering, From: protocol.FromFirst, Subscriptions: r.subscriptions(),
	}
	if r.Ordered { // Only push consumers are handed messages outside their queues' order.
		member.Type = protocol.ConsumePull
	}
	if r.FromLast {
		member.From = protocol.FromLast
	}
	return protocol.HeartbeatBody{ClientID: r.clientID, Consumers: []protocol.Consumer{member}}
}

func (r *consumer) run(ctx context.Context) {
	var workers, tending sync.WaitGroup
	for range r.Concurrency {
		workers.Go(r.work)
	}
	drained := make(chan struct{})
	tending.Go(func() { r.tendLots(drained) })
	tending.Go(func() {
		<-ctx.Done()
		r.shelf.close()
		select {
		case <-time.After(r.DrainTime):
			r.cancelHandlers()
		case <-drained:
		}
	})
	r.fetchUntil(ctx)
	workers.Wait()
	close(drained)
	tending.Wait()
	flushing, cancel := context.WithTimeout(context.Background(), r.Lease)
	defer cancel()
	if err := r.settlements.flush(flushing); err != nil {
		r.log.Warn("stopped with messages unacknowledged, which will be delivered again", "error", err)
	}
}

func (r *consumer) work() {
	for {
		switch job := r.shelf.take(); {
		case job.lot != nil:
			r.workThrough(job.lot, job.from, job.to)
		case job.handoff != nil:
			job.handoff()
		default:
			return
		}
	}
}

func (r *consumer) workThrough(l *lot, from, to int) {
	for from < to && l.ctx.Err() == nil && (!r.Ordered || !r.shelf.isClosed()) {
		end := l.batchEnd(from, min(from+r.BatchSize, to))
		succeeded := r.try(l, from, end)
		if from = end; r.Ordered && !succeeded {
			break
		}
	}
	l.release(from, to)
}

// try has a batch of a lot handled, and reports whether that succeeded.
func (r *consumer) try(l *lot, from, to int) bool {
	err := l.failures[from]
	if err == nil {
		err = guard(func() error { return r.handle(l.ctx, l.deliveries[from:to:to]) })
	}
	switch {
	case err == nil:
		l.acknowledge(from, to)
	case l.ctx.Err() != nil: // It was cut short, which is not the message's fault.
		l.release(from, to)
	default:
		r.log.Warn("a handler failed", "topic", l.deliveries[from].Topic, "id", l.deliveries[from].ID(), "error", err)
		l.fail(from, to, err)
	}
	return err == nil
}

// takeHandoff handles a message that another member has popped, and that only this one's filter picks.
func (r *consumer) takeHandoff(from *link, request *remoting.Command, answer remoting.Responder) {
	if request.Code != protocol.ConsumeDirectly {
		protocol.Refuse(answer, protocol.ErrUnsupported(request.Code))
		return
	}
	record := request.Clone().Body
	r.shelf.putHandoff(func() {
		var m message.Message
		batch, result := make([]Delivery, 1), protocol.DirectResult{Result: "CR_SUCCESS"}
		_, err := m.Decode(record)
		if err = Permanent(errors.Join(err, batch[0].fill(&m, from.broker))); err == nil {
			err = guard(func() error { return r.handle(r.handlers, batch) })
		}
		if err != nil {
			r.log.Warn("a handler failed", "topic", batch[0].Topic, "id", batch[0].ID(), "error", err)
			s := r.failure(&batch[0], err)
			result = protocol.DirectResult{Result: "CR_LATER", Failure: &protocol.DirectFailure{
				Final: s.Action == protocol.GiveUp, DelayMillis: s.Millis, MaxRetries: r.askedRetries(), Error: s.Error,
			}}
		}
		answer.Reply(protocol.Success, "", protocol.EncodeBody(result))
	})
}
