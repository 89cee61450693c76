package nameserver

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	renewInterval = lease / 5
	redialPause   = 250 * time.Millisecond
	// callTimeout is short because a send that creates a topic waits for Announce.
	callTimeout = time.Second
)

// Registrar keeps one broker registered with every NameServer.
type Registrar struct {
	guard  *auth.Guard
	self   atomic.Pointer[protocol.BrokerInfo]
	hear   func(protocol.BrokerList)
	topics Topics
	links  []*link
	tried  chan error // gets one value for each link
}

// Topics is where a Registrar looks up the broker's topics.
type Topics interface {
	Routes() []protocol.Topic
	Route(name string) (protocol.Topic, bool)
}

// link is the tie to one NameServer. A change is looked up and sent under its lock,
// so the NameServer ends with the latest whatever the order of the calls.
type link struct {
	address string
	log     *slog.Logger
	mu      sync.Mutex
	changed chan struct{}  // signals that the broker has something new to say of itself
	conn    *remoting.Conn // nil until a complete registration is on its way
}

// NewRegistrar returns a Registrar, which does nothing until Run. hear is given what each NameServer says of the group.
func NewRegistrar(guard *auth.Guard, nameServers []string,
	self protocol.BrokerInfo, topics Topics, hear func(protocol.BrokerList), log *slog.Logger,
) *Registrar {
	r := &Registrar{guard: guard, hear: hear, topics: topics, tried: make(chan error, len(nameServers))}
	r.self.Store(&self)
	for _, address := range nameServers {
		r.links = append(r.links, &link{address: address, changed: make(chan struct{}, 1), log: log.With("nameserver", address)})
	}
	return r
}

// Run registers the broker and renews its leases until ctx ends, and then unregisters it.
func (r *Registrar) Run(ctx context.Context) {
	var links sync.WaitGroup
	for _, l := range r.links {
		links.Go(func() { r.keep(ctx, l) })
	}
	links.Wait()
}

// WaitUntilTried returns once Run has had a try at each NameServer, or ctx ends.
// It fails if another broker has this one's name: left running, this one would take
// the other's place at its next restart, with none of its messages.
func (r *Registrar) WaitUntilTried(ctx context.Context) error {
	for range r.links {
		select {
		case err := <-r.tried:
			if err != nil {
				return err
			}
		case <-ctx.Done():
		}
	}
	return nil
}

// Update has the NameServers told, soon, if the broker is no longer what it said. It is for one goroutine.
func (r *Registrar) Update(self protocol.BrokerInfo) {
	if *r.self.Swap(&self) == self {
		return
	}
	for _, l := range r.links {
		select {
		case l.changed <- struct{}{}:
		default:
		}
	}
}

// Announce returns once every NameServer that can be reached routes a topic as it now is.
// The others get it when they are reached again.
func (r *Registrar) Announce(name string) {
	var calls sync.WaitGroup
	for _, l := range r.links {
		answered := make(chan error, 1)
		l.mu.Lock()
		conn := l.conn
		if conn != nil {
			change := protocol.Registration{Deleted: []string{name}}
			if topic, exists := r.topics.Route(name); exists {
				change = protocol.Registration{Topics: []protocol.Topic{topic}}
			}
			r.send(conn, protocol.RegisterBroker, change, answered)
			calls.Go(func() {
				if await(answered) != nil {
					l.drop(conn)
				}
			})
		}
		l.mu.Unlock()
	}
	calls.Wait()
}

// LookUp returns a topic's route over all broker groups, from the first NameServer that has one.
func (r *Registrar) LookUp(ctx context.Context, topic string) (route protocol.Route, err error) {
	err = protocol.Errorf(protocol.Unavailable, "the broker is connected to no NameServer")
	for _, l := range r.links {
		l.mu.Lock()
		conn := l.conn
		l.mu.Unlock()
		if conn != nil && err != nil {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			err = protocol.Ask(ctx, conn, remoting.NewRequest(protocol.GetRoute, nil, remoting.Text("topic", topic)), &route)
			cancel()
		}
	}
	return route, err
}

func (r *Registrar) keep(ctx context.Context, l *link) {
	var tried sync.Once
	// The name's holder may be this broker's last run, at another address.
	patience := time.Now().Add(lease + renewInterval)
	for lastFailure := ""; ; {
		conn, err := r.connect(ctx, l)
		if refusal, ok := errors.AsType[*protocol.Error](err); !ok || refusal.Code != protocol.IllegalOperation {
			tried.Do(func() { r.tried <- nil })
		} else if time.Now().After(patience) {
			tried.Do(func() { r.tried <- err })
		}
		if err == nil {
			l.log.Info("registered with a NameServer")
			lastFailure, err = "", r.renew(ctx, l, conn)
		}
		l.drop(conn)
		if ctx.Err() != nil {
			return
		}
		if err.Error() != lastFailure {
			lastFailure = err.Error()
			l.log.Warn("not registered with a NameServer; will keep trying", "error", err)
		}
		select {
		case <-time.After(redialPause):
		case <-ctx.Done():
		}
	}
}

func (r *Registrar) connect(ctx context.Context, l *link) (*remoting.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := r.guard.Dialer().Dial(ctx, l.address)
	if err != nil {
		return nil, err
	}
	return conn, r.registerInFull(l, conn)
}

func (r *Registrar) registerInFull(l *link, conn *remoting.Conn) error {
	answered := make(chan error, 1)
	l.mu.Lock()
	l.conn = conn
	r.send(conn, protocol.RegisterBroker, protocol.Registration{Complete: true, Topics: r.topics.Routes()}, answered)
	l.mu.Unlock()
	return await(answered)
}

// renew keeps the lease until the connection fails, or gives it up when ctx ends.
func (r *Registrar) renew(ctx context.Context, l *link, conn *remoting.Conn) error {
	for answered := make(chan error, 1); ; {
		code := protocol.RegisterBroker
		select {
		case <-time.After(renewInterval):
		case <-l.changed:
			if err := r.registerInFull(l, conn); err != nil {
				return err
			}
			continue
		case <-conn.Done():
			return remoting.ErrClosed
		case <-ctx.Done():
			code = protocol.UnregisterBroker
		}
		r.send(conn, code, protocol.Registration{}, answered)
		if err := await(answered); err != nil || code == protocol.UnregisterBroker {
			return err
		}
	}
}

func (r *Registrar) send(conn *remoting.Conn, code int32, what protocol.Registration, answered chan<- error) {
	what.Broker = *r.self.Load()
	conn.Go(remoting.NewRequest(code, protocol.EncodeBody(what)), func(reply *remoting.Command, err error) {
		if err == nil {
			err = protocol.Refusal(reply)
		}
		if list := (protocol.BrokerList{}); err == nil && protocol.DecodeBody(reply, &list) == nil {
			r.hear(list)
		}
		answered <- err
	})
}

func await(answered <-chan error) error {
	select {
	case err := <-answered:
		return err
	case <-time.After(callTimeout):
		return context.DeadlineExceeded
	}
}

// drop closes a connection that has failed, which makes keep start over.
func (l *link) drop(conn *remoting.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if conn != nil && l.conn == conn {
		l.conn = nil
		conn.Close()
	}
}
