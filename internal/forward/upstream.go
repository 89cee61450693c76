package forward

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// grace is how long a master that has been replaced gets to read what it was sent. One that handed over
// needs far less, and one that has gone silent must not hold up its clients for longer.
const grace = 250 * time.Millisecond

// maxSilence is longer than a master keeps a write waiting, and shorter than a stock producer waits for it.
const maxSilence = 2250 * time.Millisecond

var (
	errMasterLost = protocol.Errorf(protocol.Unavailable, "the master was lost while it had this request; a write may have been stored")
	errStopping   = protocol.Errorf(protocol.Unavailable, "the broker that relays for this client is stopping")
)

// upstream is a link's connection to the master.
type upstream struct {
	link       *link
	conn       *remoting.Conn
	awaited    sync.WaitGroup // the requests in flight, other than repeatable ones
	unanswered atomic.Int64   // counts those
	heard      atomic.Bool    // something has come from the master since watch last looked
	heldUp     atomic.Bool    // nothing can, since the client is slow to read
	rejected   atomic.Bool    // the other end is not the master
}

// dial connects a link to its route's master, or returns nil.
func dial(l *link) *upstream {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	conn, err := l.board.guard.Dialer().Connect(ctx, l.route.Address)
	if err != nil {
		return nil
	}
	conn.ShareMemoryWith(l.client)
	u, replaced := &upstream{link: l, conn: conn}, l.route.replaced
	go u.conn.Run(u.fromMaster) //nolint:errcheck // The requests in flight are given the error.
	go u.watch(replaced)
	origin := l.origin
	origin.Via = l.board.address
	u.conn.Notify(remoting.NewRequest(protocol.Relay, protocol.EncodeBody(origin)))
	return u
}

// watch cuts the connection soon after its route has been replaced, or when the master has stopped answering.
func (u *upstream) watch(replaced <-chan struct{}) {
	ticker := time.NewTicker(grace)
	defer ticker.Stop()
	for silence := time.Duration(0); ; {
		select {
		case <-ticker.C:
			if u.heard.Swap(false) || u.heldUp.Load() || u.unanswered.Load() == 0 {
				silence = 0
			} else if silence += grace; silence >= maxSilence {
				u.conn.Cut()
			}
		case <-replaced:
			time.AfterFunc(3*grace, u.conn.Cut) // A reply that is lost here makes its client send again.
			return
		case <-u.conn.Done():
			return
		}
	}
}

func (u *upstream) isOpen() bool { return !u.rejected.Load() && u.conn.IsOpen() }

// waitForClient comes before passing on what the master has sent.
func (u *upstream) waitForClient() (open bool) {
	u.heard.Store(true)
	u.heldUp.Store(true)
	defer u.heldUp.Store(false)
	return u.link.client.WaitForRoom()
}

// relay returns false if nothing could be sent.
func (u *upstream) relay(request *remoting.Command) bool {
	if !u.conn.WaitForRoom() {
		return false
	}
	l := u.link
	treatment := l.board.treat(request)
	if treatment.Unanswered {
		u.conn.Notify(request)
		return true
	}

	var kept *remoting.Command
	if treatment.Repeatable {
		kept = request.Clone()
		if kept.Fields.Get(protocol.RepeatedField) == "" {
			kept.Fields = append(kept.Fields, remoting.Text(protocol.RepeatedField, "true"))
		}
	} else if !treatment.MisreadsRefusals { // which may never be answered
		u.awaited.Add(1)
		u.unanswered.Add(1)
	}
	to, opaque := l.client.Responder(request), request.Opaque
	u.conn.Go(request, func(reply *remoting.Command, err error) {
		switch {
		case kept != nil && l.board.stopping.Load():
			protocol.Refuse(to, errStopping)
		case err == nil && reply.Code == protocol.NotMaster:
			u.takeBack(reply.Body, opaque)
		case err == nil:
			u.waitForClient()
			to.Reply(reply.Code, reply.Remark, reply.Body, reply.Fields...)
		case kept != nil:
			l.again(kept)
		case !treatment.MisreadsRefusals:
			protocol.Refuse(to, errMasterLost)
		}
		if kept == nil && !treatment.MisreadsRefusals {
			u.unanswered.Add(-1)
			u.awaited.Done()
		}
	})
	return true
}

// sendBack returns a request whole and unread to the broker that relayed it, which so need keep no copy.
func sendBack(relay *remoting.Conn, request *remoting.Command) {
	if frame := remoting.AppendFrame(nil, request); request.IsOneWay() {
		relay.Notify(remoting.NewRequest(protocol.NotMaster, frame))
	} else {
		relay.Responder(request).Reply(protocol.NotMaster, "", frame)
	}
}

func (u *upstream) takeBack(frame []byte, opaque int32) {
	u.rejected.Store(true)
	request, err := remoting.NewReader(bytes.NewReader(frame)).Read()
	// An introduction is made anew anyway.
	if err == nil && (!request.IsOneWay() || request.Code != protocol.Heartbeat && request.Code != protocol.Unregister) {
		request.Opaque = opaque
		u.link.again(request)
	}
}

// fromMaster relays the master's own requests: checks, notices and handoffs.
func (u *upstream) fromMaster(request *remoting.Command) {
	client := u.link.client
	switch {
	case request.Code == protocol.NotMaster:
		u.takeBack(request.Body, 0)
	case !u.waitForClient():
	case request.IsOneWay():
		client.Notify(request)
	default:
		to := u.conn.Responder(request)
		client.Go(request, func(reply *remoting.Command, err error) {
			if err == nil {
				to.Reply(reply.Code, reply.Remark, reply.Body, reply.Fields...)
			}
		})
	}
}

// leave waits until the other end has read all that it was sent, so that what it
// sends back is in the backlog before anything later is passed on.
func (u *upstream) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_, _ = u.conn.Call(ctx, remoting.NewRequest(protocol.Relay, nil)) // A master that is gone sends nothing back.
	go u.finish()
	if u.rejected.Load() { // Its view and this broker's differ for the moment.
		time.Sleep(retryPause)
	}
}

// finish closes the connection once what is awaited has been answered.
func (u *upstream) finish() {
	giveUp := time.AfterFunc(2*time.Second, u.conn.Close)
	defer giveUp.Stop()
	u.awaited.Wait()
	u.conn.Close()
	<-u.conn.Done()
}
