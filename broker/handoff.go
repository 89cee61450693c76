package broker

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
)

// A handoff is a message that its queue's owner does not want but another member does. The owner's
// pull shelves it before moving on, and it stays shelved until that member has consumed it.

const (
	handoffsInFlight = 32 // for each group
	// handoffTimeout is how long stock push consumers themselves allow for one message.
	handoffTimeout = 15 * time.Minute
	// handoffTick is how often those that could not be placed are looked at again.
	handoffTick = time.Second
)

// handoffLoop keeps a round under way for each group that has handoffs.
func (b *Broker) handoffLoop(ctx context.Context) {
	var (
		rounds  sync.WaitGroup
		running sync.Map // by group
	)
	defer rounds.Wait()
	everyOrWhen(handoffTick, b.handoffAdded, func() {
		for _, group := range b.state.GroupsWith(record.Handoffs) {
			if _, already := running.LoadOrStore(group, true); !already {
				rounds.Go(func() {
					defer running.Delete(group)
					b.handOffAll(ctx, group)
				})
			}
		}
	})(ctx)
}

// handOffAll goes through a group's shelf once, including what is added meanwhile.
func (b *Broker) handOffAll(ctx context.Context, group string) {
	slots, finished := make(chan struct{}, handoffsInFlight), make(nudge, 1)
	var inFlight sync.WaitGroup
	defer inFlight.Wait()
	for after := int64(0); ctx.Err() == nil; {
		items := b.state.Shelved(record.Handoffs, group, after, handoffsInFlight)
		if len(items) == 0 {
			if len(slots) == 0 {
				return
			}
			select { // A slow consumer must not hold up the messages that come after its own.
			case <-finished:
			case <-time.After(handoffTick / 10):
			}
		}
		for _, item := range items {
			after = item.ID
			slots <- struct{}{}
			inFlight.Go(func() {
				if err := b.handOff(ctx, group, item); err != nil && ctx.Err() == nil {
					b.log.Warn("cannot hand a message to the member that wants it; will try again", "group", group, "error", err)
				}
				<-slots
				finished.send()
			})
		}
	}
}

// handOff deals with one handoff, unless it must wait for a member to return.
func (b *Broker) handOff(ctx context.Context, group string, item held.Item) error {
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m, err := reader.Held(item.Message)
	if err != nil {
		return err
	}
	wishes := b.sessions.Group(group).WishesFor(m.Properties.Get(message.PropertyRetryTopic))
	var takers []*session.Member
	for _, wish := range wishes {
		if wish.Wants(m.Properties) {
			takers = append(takers, wish.Members...)
		}
	}
	takers = slices.DeleteFunc(takers, func(m *session.Member) bool { return m.Type != protocol.ConsumePush })

	next, done := b.copyShelved(m, item.ID), &record.Unshelve{Group: group, ID: item.ID}
	switch wanted := demand(wishes, m); {
	case m.ExpiresAt != 0 && b.now().UnixMilli() > m.ExpiresAt:
		bury(next, reasonExpired)
	case len(takers) > 0:
		taker := takers[rand.IntN(len(takers))]
		consumed, err := b.consumeDirectly(ctx, taker, m, item.ID)
		if err != nil {
			return err
		}
		if consumed {
			return b.replica.Write(replica.Lazy, done)
		}
		next.StoredAt = b.now().UnixMilli()
		b.retryOrBury(next, failure{client: taker.ClientID, maxRetries: -1})
	case wanted == handOffMaybe:
		return nil
	case wanted == handOff:
		bury(next, "its queue's owner does not subscribe to it, and the members that do are not push consumers")
	case m.Redelivery.Optional:
		return b.replica.Write(replica.Lazy, done)
	default:
		bury(next, "its queue's owner does not subscribe to it, and the members that did have left")
	}
	if reader.wire, err = b.appendCopy(reader.wire[:0], next); err == nil {
		_, err = b.replica.Await(reader.wire, replica.Lazy)
	}
	return err
}

// consumeDirectly has a push consumer consume one message outside its queues.
func (b *Broker) consumeDirectly(ctx context.Context, taker *session.Member, m *record.Message, id int64) (consumed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, handoffTimeout)
	defer cancel()
	m.QueueOffset, m.Position, m.StoreHost, m.HalfPosition = 0, id, b.storeHost, 0
	reply, err := taker.Session.Call(ctx, remoting.NewRequest(protocol.ConsumeDirectly, m.Append(nil),
		remoting.Text("consumerGroup", taker.Group),
		remoting.Text("clientId", taker.ClientID),
		remoting.Text("msgId", message.OffsetID(b.storeHost, id)),
		remoting.Text("brokerName", b.config.Name),
		remoting.Text("topic", m.Topic),
	))
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var result protocol.DirectResult
	return reply.Code == protocol.Success && protocol.DecodeBody(reply, &result) == nil && result.Succeeded(), nil
}
