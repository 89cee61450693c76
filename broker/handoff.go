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
	// handoffTick is the pause after one has failed.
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

// handOffAll works through a group's shelf until it is empty or the group is paused. It goes back to those that
// it had to leave when the group changes, and a while after one has failed.
func (b *Broker) handOffAll(ctx context.Context, group string) {
	var (
		after    int64
		members  *session.Group
		retryAt  time.Time
		inFlight = map[int64]bool{}
		finished = make(chan handedOff, handoffsInFlight)
	)
	goesOn := func() bool {
		settings, _ := b.state.GroupSettings(group)
		return ctx.Err() == nil && !settings.Paused
	}
	for len(inFlight) > 0 || goesOn() && len(b.state.Shelved(record.Handoffs, group, 0, 1)) > 0 {
		if now := b.sessions.Group(group); now != members || !retryAt.IsZero() && time.Now().After(retryAt) {
			after, members, retryAt = 0, now, time.Time{}
		}
		for _, item := range b.state.Shelved(record.Handoffs, group, after, handoffsInFlight-len(inFlight)) {
			if after = item.ID; !inFlight[item.ID] && goesOn() {
				inFlight[item.ID] = true
				go func() { finished <- handedOff{item.ID, b.handOff(ctx, group, item)} }()
			}
		}
		select {
		case done := <-finished:
			if delete(inFlight, done.id); done.err != nil && retryAt.IsZero() && ctx.Err() == nil {
				b.log.Warn("cannot hand a message to the member that wants it; will try again", "group", group, "error", done.err)
				retryAt = time.Now().Add(handoffTick)
			}
		case <-time.After(handoffTick / 20):
		}
	}
}

type handedOff struct {
	id  int64
	err error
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
	// The Go client reports an orderly consumer's failure as a success.
	takers = slices.DeleteFunc(takers, func(t *session.Member) bool {
		return t.Type != protocol.ConsumePush || t.Model == protocol.Broadcasting || b.leases.isOrderly(group) || checkStored(t.Session.Account(), m) != nil
	})

	next, done := b.copyShelved(m, item.ID), &record.Unshelve{Group: group, ID: item.ID}
	switch wanted := demand(wishes, m); {
	case m.ExpiresAt != 0 && b.now().UnixMilli() > m.ExpiresAt:
		bury(next, reasonExpired)
	case len(takers) > 0:
		taker := takers[rand.IntN(len(takers))]
		result, err := b.consumeDirectly(ctx, taker, m, item.ID)
		if err != nil {
			return err
		}
		if result.Succeeded() {
			return b.replica.Write(replica.Lazy, done)
		}
		next.StoredAt = b.now().UnixMilli()
		b.retryOrBury(next, directFailure(taker, result.Failure))
	case wanted == handOffMaybe:
		return nil
	case wanted == handOff:
		bury(next, "its queue's owner does not subscribe to it, and the members that do are not concurrent push consumers")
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
func (b *Broker) consumeDirectly(ctx context.Context, taker *session.Member, m *record.Message, id int64) (result protocol.DirectResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, handoffTimeout)
	defer cancel()
	reply, err := taker.Session.Call(ctx, remoting.NewRequest(protocol.ConsumeDirectly, b.appendFor(taker.Session, nil, b.unqueued(m, id)),
		remoting.Text("consumerGroup", taker.Group),
		remoting.Text("clientId", taker.ClientID),
		remoting.Text("msgId", message.OffsetID(b.storeHost, id)),
		remoting.Text("brokerName", b.config.Name),
		remoting.Text("topic", m.Topic),
	))
	if errors.Is(err, context.DeadlineExceeded) {
		return result, nil
	} else if err != nil {
		return result, err
	}
	if reply.Code != protocol.Success || protocol.DecodeBody(reply, &result) != nil {
		return protocol.DirectResult{}, nil
	}
	return result, nil
}

func directFailure(taker *session.Member, asked *protocol.DirectFailure) failure {
	f := failure{client: taker.ClientID, maxRetries: -1}
	if asked == nil {
		return f
	}
	if f.maxRetries, f.cause = asked.MaxRetries, errorText(asked.Error); asked.Final {
		f.level = -1
	}
	if !isBadDelay(asked.DelayMillis) {
		f.delay = new(time.Duration(asked.DelayMillis) * time.Millisecond)
	}
	return f
}
