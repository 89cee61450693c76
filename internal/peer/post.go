package peer

import (
	"context"
	"sync"

	"github.com/cloudwego/kitex/pkg/kerrors"
)

// mailboxSize is how many envelopes may wait for one peer. Raft sends again what is dropped.
const mailboxSize = 512

// Envelope is something to deliver. It is encoded on the goroutine that sends it.
type Envelope interface {
	Encode() ([]byte, error)
}

// Post delivers envelopes, in order for each peer, with one call for all that have gathered.
type Post struct {
	client *Client
	// lost is told of a peer that could not be reached, and whether its port was closed rather than silent.
	lost func(id uint64, closed bool)

	ctx       context.Context
	stop      func()
	carriers  sync.WaitGroup
	mailboxes map[recipient]chan Envelope
}

type recipient struct {
	id      uint64
	address string
}

// NewPost returns a Post, which must be closed.
func NewPost(client *Client, lost func(id uint64, closed bool)) *Post {
	p := &Post{client: client, lost: lost, mailboxes: map[recipient]chan Envelope{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Send never blocks. It is for one goroutine.
func (p *Post) Send(id uint64, address string, e Envelope) {
	to := recipient{id, address}
	mailbox := p.mailboxes[to]
	if mailbox == nil {
		mailbox = make(chan Envelope, mailboxSize)
		p.mailboxes[to] = mailbox
		p.carriers.Go(func() { p.carry(to, mailbox) })
	}
	select {
	case mailbox <- e:
	default:
	}
}

func (p *Post) carry(to recipient, mailbox <-chan Envelope) {
	for {
		var envelopes []Envelope
		select {
		case e := <-mailbox:
			envelopes = append(envelopes, e)
		case <-p.ctx.Done():
			return
		}
		for range len(mailbox) {
			envelopes = append(envelopes, <-mailbox)
		}
		if err := p.deliver(to.address, envelopes); err != nil && p.ctx.Err() == nil {
			p.lost(to.id, !kerrors.IsTimeoutError(err))
		}
	}
}

func (p *Post) deliver(address string, envelopes []Envelope) (err error) {
	encoded := make([][]byte, len(envelopes))
	for i, e := range envelopes {
		if encoded[i], err = e.Encode(); err != nil {
			return err
		}
	}
	return p.client.kitex.Deliver(p.ctx, &p.client.group, encoded, at(address, deliverTimeout)...)
}

// Close drops what has not been delivered.
func (p *Post) Close() {
	p.stop()
	p.carriers.Wait()
}
