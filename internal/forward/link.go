package forward

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// patience is how long a request waits for somewhere to go, before it is refused with a code that clients retry.
	patience = 1500 * time.Millisecond
	// retryPause is the rest after a master could not be reached, or said that it is not the master.
	retryPause = 5 * time.Millisecond
	// strangerTimeout is how long a connection keeps its place if none of its requests is admitted.
	strangerTimeout = 2 * time.Minute
	// maxRemembered bounds what a link keeps of its client's groups.
	maxRemembered = 256
	// maxIntroductionBytes bounds a heartbeat, of which a link keeps a copy, and maxUnregisterBytes what it keeps beside that.
	maxIntroductionBytes, maxUnregisterBytes = 2 << 20, 4 << 10
)

var errNoMaster = protocol.Errorf(protocol.Unavailable, "the master of the broker's group cannot be reached; nothing was stored")

// link is one client's connection.
type link struct {
	board         *Switchboard
	client        *remoting.Conn
	ended         atomic.Bool
	untilAdmitted *time.Timer
	isAdmitted    bool  // guarded by mu
	unwelcome     error // why none of its requests is served, or nil

	// inLocal is held while a Local handles a request. It is taken after mu.
	inLocal sync.Mutex

	mu           sync.Mutex // held while a request is passed on, which keeps them in order
	origin       Origin
	account      *auth.Account       // that signed its last request, if there are accounts
	introduction []*remoting.Command // the last heartbeat, and what has been unregistered since
	route        *route              // that the next two are for
	upstream     *upstream
	local        remoting.Handler
	detach       func()
	gaveUpAt     time.Time // on connecting, if it has not connected since

	backlog backlog // requests to pass on again
}

func (l *link) handle(request *remoting.Command) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.admit(request); err != nil {
		l.board.guard.NoteRefusal(l.origin.Caller, request, err)
		l.refuseWith(err, request)
		return
	}
	if !l.isAdmitted {
		l.isAdmitted = true
		l.untilAdmitted.Stop()
	}
	if here := l.board.treat(request).Here; here != nil {
		here(l.origin.Caller, request, l.client.Responder(request))
	} else if request.Code == protocol.Relay {
		l.hearOrigin(request)
	} else if err := checkSize(request); err != nil {
		l.refuseWith(err, request)
	} else {
		l.pass(request)
		l.remember(request)
	}
}

// hearOrigin answers a broker that relays for a client. Asked again, it just shows that all before has been read.
func (l *link) hearOrigin(request *remoting.Command) {
	if l.route == nil && len(request.Body) > 0 {
		if err := protocol.DecodeBody(request, &l.origin); err != nil {
			protocol.Refuse(l.client.Responder(request), err)
			return
		}
		l.connect(time.Now().Add(patience))
	}
	l.client.Responder(request).Reply(protocol.Success, "", nil)
}

func (l *link) remember(request *remoting.Command) {
	switch request.Code {
	case protocol.Heartbeat:
		l.introduction = []*remoting.Command{request.Clone()}
	case protocol.Unregister:
		if len(l.introduction) > 0 && len(l.introduction) < maxRemembered && request.Size() <= maxUnregisterBytes {
			l.introduction = append(l.introduction, request.Clone())
		}
	case protocol.Send, protocol.SendV2, protocol.SendBatch:
		group := protocol.ProducerGroupOf(request)
		if known := l.origin.Producers; !slices.Contains(known, group) && len(known) < maxRemembered && protocol.CheckProducerGroup(group) == nil {
			l.origin.Producers = append(slices.Clip(known), strings.Clone(group))
		}
	}
}

// catchUp follows the switchboard and passes the backlog on, with no new request to prompt it.
func (l *link) catchUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if (l.route != nil || !l.backlog.isEmpty()) && !l.ended.Load() {
		l.pass(nil)
	}
}

// pass passes on the backlog and then request, if there is one.
func (l *link) pass(request *remoting.Command) {
	for deadline := l.gaveUpAt; ; {
		if !l.isConnected() {
			// The requests that have queued up behind one that waited in vain do not each wait again.
			if deadline.IsZero() || time.Since(deadline) > patience {
				deadline = time.Now().Add(patience)
			}
			if !l.connect(deadline) {
				l.gaveUpAt = deadline
				l.refuse(append(l.backlog.takeAll(), request)...)
				return
			}
			l.gaveUpAt = time.Time{}
		}
		if earlier := l.backlog.takeFirst(); earlier != nil {
			if !l.dispatch(earlier) {
				l.backlog.putBack(earlier)
			}
		} else if request == nil || l.dispatch(request) {
			return
		}
	}
}

func (l *link) isConnected() bool {
	return l.route == l.board.route.Load() && l.route.Target != Target{} && (l.upstream == nil || l.upstream.isOpen())
}

// connect leaves the old route for the current one, and waits if that leads nowhere.
func (l *link) connect(deadline time.Time) bool {
	for first := true; !l.ended.Load() && (first || time.Now().Before(deadline)); first = false {
		if l.upstream != nil {
			l.upstream.leave()
		}
		l.route, l.upstream, l.local, l.detach = l.board.route.Load(), nil, nil, nil
		wait := time.Until(deadline)
		if l.route.Target != (Target{}) {
			if l.enter() {
				return true
			}
			wait = min(wait, retryPause)
		}
		select {
		case <-l.route.replaced:
		case <-time.After(wait):
		}
	}
	l.route = &route{} // It has been connected, but is not now.
	return false
}

// enter introduces the client to the route's target.
func (l *link) enter() bool {
	if l.account != nil && !l.account.IsCurrent() { // Its name may now stand for another secret.
		l.account, l.origin.AccessKey, l.introduction = nil, "", nil
		l.refuse(l.backlog.takeAll()...)
	}
	switch relayed := l.origin.Via != ""; {
	case relayed && !l.route.IsMaster: // Its requests will be sent back, for the relay to find the master.
		return true
	case l.route.Local != nil:
		attached := l.whileCurrent(func() { l.local, l.detach = l.route.Local.Attach(l.client, l.origin) })
		if !attached {
			return false
		}
	default:
		if l.upstream = dial(l); l.upstream == nil {
			return false
		}
	}
	for _, request := range l.introduction {
		unanswered := *request
		unanswered.Flags |= remoting.FlagOneWay
		l.dispatch(&unanswered)
	}
	return true
}

// dispatch returns false if the route was replaced before the request could take it.
func (l *link) dispatch(request *remoting.Command) bool {
	switch {
	case l.local != nil:
		return l.whileCurrent(func() { l.local(request) })
	case l.upstream != nil:
		return l.upstream.relay(request)
	default:
		sendBack(l.client, request)
		return true
	}
}

func (l *link) whileCurrent(do func()) bool {
	l.inLocal.Lock()
	defer l.inLocal.Unlock()
	current := l.route == l.board.route.Load()
	if current {
		do()
	}
	return current
}

func (l *link) refuse(requests ...*remoting.Command) { l.refuseWith(errNoMaster, requests...) }

func (l *link) refuseWith(err error, requests ...*remoting.Command) {
	for _, request := range requests {
		if request == nil {
			continue
		}
		if treatment := l.board.treat(request); !treatment.Unanswered && !treatment.MisreadsRefusals {
			protocol.Refuse(l.client.Responder(request), err)
		}
	}
}

// again passes a request on once more, ahead of any that come later. It does not block.
func (l *link) again(request *remoting.Command) {
	if l.ended.Load() {
		l.refuse(request)
	} else if l.backlog.add(request) {
		time.AfterFunc(retryPause, l.catchUp)
	}
}

// end is called after the client's last request.
func (l *link) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.backlog.isEmpty() {
		l.pass(nil)
	}
	l.ended.Store(true)
	if l.upstream != nil {
		l.upstream.finish()
	}
	if l.detach != nil {
		l.detach()
	}
	l.refuse(l.backlog.takeAll()...)
}
