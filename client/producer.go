package client

import (
	"context"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// plainGroup is the producer group of every Producer. Nothing is ever asked of it.
const plainGroup = "escrowmq-sdk"

// Producer sends messages to any topic. One serves a whole process best.
type Producer struct {
	publisher *publisher
}

// NewProducer returns a Producer, which connects when it first sends. The caller must Close it.
func (c *Client) NewProducer() *Producer {
	ls := newLinks(c, protocol.HeartbeatBody{ClientID: newClientID()}, func(*link, *remoting.Command, remoting.Responder) {})
	return &Producer{newPublisher(ls, plainGroup)}
}

// Send returns once a message is stored. A topic that does not exist is created, if the brokers allow that.
func (p *Producer) Send(ctx context.Context, m Message) (Receipt, error) {
	return p.publisher.publish(ctx, &m, 0, "").Wait()
}

// SendAsync is Send without the wait. It blocks only for a topic's first route, and while 64 MiB are waiting to be sent.
// Messages with one OrderKey are stored in the order of the calls.
func (p *Producer) SendAsync(ctx context.Context, m Message) *Pending {
	return p.publisher.publish(ctx, &m, 0, "")
}

// CancelDelayed cancels a topic's delayed messages that have a business key or an id, and returns how many there were.
// After a nil error, none of them is pending. The count can be too low if a broker had to be asked twice.
func (p *Producer) CancelDelayed(ctx context.Context, topic, key string) (cancelled int, err error) {
	if isBadKey(key) {
		return 0, notStored(errBadKey)
	}
	r, err := p.publisher.routeOf(ctx, topic)
	if err != nil {
		return 0, notStored(err)
	}
	request := remoting.NewRequest(protocol.CancelTimers, protocol.EncodeBody(protocol.TimerQuery{Topic: topic, Key: key}))
	for _, broker := range r.brokers {
		var answer protocol.CancelledTimers
		err := persist(ctx, func(ctx context.Context) error {
			reply, err := p.publisher.to(broker).ask(ctx, request)
			if err != nil {
				return err
			}
			return protocol.DecodeBody(reply, &answer)
		})
		if cancelled += answer.Count; err != nil {
			return cancelled, unknown(err)
		}
	}
	return cancelled, nil
}

// Close waits for the sends that are under way, until ctx ends, and then disconnects.
func (p *Producer) Close(ctx context.Context) error {
	defer p.publisher.close()
	p.publisher.closing.Store(true)
	return p.publisher.lanes.flush(ctx)
}
