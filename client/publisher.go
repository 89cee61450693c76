package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	mathrand "math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// publishLanes is how many requests a producer has in flight to one broker group. A queue always has the same lane.
	publishLanes = 2
	// maxBufferedBytes is how much may be waiting to be sent, before a further send waits too.
	maxBufferedBytes = 64 << 20
	callBytes        = 512 // what a message costs besides its own
)

// publisher gets messages stored, for a Producer or a Transactor.
type publisher struct {
	*links
	group    string
	lanes    lanes[outgoing]
	room     *semaphore.Weighted
	idPrefix string
	count    atomic.Uint64
	turn     atomic.Uint64
	closing  atomic.Bool
}

// outgoing is a message on its way.
type outgoing struct {
	message.Message
	id     string
	pinned bool // to its queue
}

// Receipt says where a message is stored.
type Receipt struct {
	ID      string
	Broker  string // the broker group's name
	QueueID int
	Offset  int64     // in the queue; 0 for a message that is not in it yet
	Due     time.Time // of a delayed message
}

// Pending is a send whose outcome may not be known yet.
type Pending struct {
	call    call[outgoing]
	failure error // if it never got to a lane
}

// Wait returns when the message is stored, or the context of its send has ended. It may be called once or not at all.
func (p *Pending) Wait() (Receipt, error) {
	receipt, _, err := p.wait()
	return receipt, err
}

func (p *Pending) wait() (receipt Receipt, position int64, err error) {
	if p.failure != nil {
		return receipt, 0, notStored(p.failure)
	}
	result, err := p.call.wait()
	if err != nil {
		return receipt, 0, err
	}
	receipt = Receipt{ID: p.call.item.id, Broker: p.call.link.Load().broker, QueueID: int(result.QueueID), Offset: result.Offset}
	if result.Due != 0 {
		receipt.Due = time.UnixMilli(result.Due)
	}
	return receipt, result.Position, nil
}

func newPublisher(ls *links, group string) *publisher {
	random := make([]byte, 10)
	_, _ = rand.Read(random) // It never fails.
	p := &publisher{links: ls, group: group, room: semaphore.NewWeighted(maxBufferedBytes), idPrefix: fmt.Sprintf("%X", random)}
	p.turn.Store(uint64(mathrand.Uint32()))
	p.lanes.open = p.newLane
	return p
}

func (p *publisher) newLane(broker string) *lane[outgoing] {
	publication := protocol.Publication{Group: p.group}
	_ = binary.Read(rand.Reader, binary.LittleEndian, &publication.Stream) // It never fails.
	request := packed(protocol.Publish, &publication)
	encode := func(calls []*call[outgoing]) *remoting.Command {
		publication.Number, publication.BornAt = publication.Number+1, time.Now().UnixMilli()
		for _, c := range calls {
			publication.Messages = append(publication.Messages, c.item.Message)
		}
		request.Body = protocol.Pack(request.Body[:0], &publication)
		clear(publication.Messages)
		publication.Messages = publication.Messages[:0]
		return request
	}
	return &lane[outgoing]{link: p.to(broker), encode: encode, move: p.move, ended: p.ended}
}

// publish starts a send, to a queue that it picks unless a broker group is named.
func (p *publisher) publish(ctx context.Context, m *Message, flags message.SysFlag, broker string) *Pending {
	pending := new(Pending)
	pending.failure = p.enqueue(ctx, &pending.call, m, flags, broker)
	return pending
}

func (p *publisher) enqueue(ctx context.Context, c *call[outgoing], m *Message, flags message.SysFlag, broker string) (err error) {
	if p.closing.Load() {
		return ErrClosed
	}
	if c.item.Message, c.item.id, err = p.client.toWire(ctx, m, p.appendID(make([]byte, 0, 32))); err != nil {
		return err
	}
	key, to := cmp.Or(m.OrderKey, m.DedupKey), queue{broker: broker}
	if c.item.pinned = key != "" || broker != ""; broker == "" {
		r, err := p.routeOf(ctx, m.Topic)
		switch {
		case err != nil:
			return err
		case len(r.writable) == 0:
			return protocol.Errorf(protocol.NoPermission, "the topic %s is not writable on any broker group", m.Topic)
		case key != "":
			to = r.writable[xxh3.HashString(key)%uint64(len(r.writable))]
		default:
			to, _ = p.nextHealthy(r)
		}
	}
	c.item.QueueID, c.item.SysFlag = to.id, c.item.SysFlag|flags
	c.start(ctx, 1, len(c.item.Body)+len(c.item.Properties)+callBytes)
	if err := p.room.Acquire(ctx, int64(c.bytes)); err != nil {
		return err
	}
	p.lanes.to(to.broker, to.id%publishLanes).add(c)
	return nil
}

// appendID appends 32 hex digits, as other clients' ids have.
func (p *publisher) appendID(dst []byte) []byte {
	dst, count := append(dst, p.idPrefix...), p.count.Add(1)
	for shift := 44; shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789ABCDEF"[count>>shift&0xF])
	}
	return dst
}

// nextHealthy takes the queues in turn, and passes over those in trouble unless all are.
func (p *publisher) nextHealthy(r *route) (to queue, healthy bool) {
	turn := p.turn.Add(1)
	for i := range uint64(len(r.writable)) {
		if to = r.writable[(turn+i)%uint64(len(r.writable))]; p.to(to.broker).trouble.Load() == nil {
			return to, true
		}
	}
	return to, false
}

// move gives a message that has not been sent, and may go anywhere, to a broker group that is well.
func (p *publisher) move(c *call[outgoing]) bool {
	r := p.client.knownRoute(c.item.Topic)
	if r == nil || c.item.pinned {
		return false
	}
	to, healthy := p.nextHealthy(r)
	if healthy {
		c.item.QueueID = to.id
		p.lanes.to(to.broker, to.id%publishLanes).add(c)
	}
	return healthy
}

func (p *publisher) ended(c *call[outgoing]) {
	p.room.Release(int64(c.bytes))
	if c.err == nil && c.results[0].Refusal != nil { // The route may be to blame.
		if r := p.client.knownRoute(c.item.Topic); r != nil {
			r.stale.Store(true)
			p.client.knownRoute(c.item.Topic)
		}
	}
}

// routeOf returns a topic's route. It has a topic that is new created on every broker group first, so that keys need not move.
func (p *publisher) routeOf(ctx context.Context, topic string) (r *route, err error) {
	if r = p.client.knownRoute(topic); r != nil {
		return r, nil
	}
	if err := protocol.CheckTopicName(topic); err != nil {
		return nil, err
	}
	creating := false
	err = persist(ctx, func(ctx context.Context) (err error) {
		if !creating {
			if r, err = p.client.refreshRoute(ctx, topic); !refusedWith(err, protocol.NoTopic) {
				return err
			}
		}
		brokers, err := p.client.creators(ctx, topic)
		for _, broker := range brokers {
			if creating = true; err == nil {
				_, err = p.to(broker).ask(ctx, remoting.NewRequest(protocol.EnsureTopic, nil, remoting.Text("topic", topic)))
			}
		}
		if err != nil {
			return err
		}
		p.client.lookups.Forget("route " + topic) // One that is under way may be from before.
		r, err = p.client.refreshRoute(ctx, topic)
		return err
	})
	return r, err
}
