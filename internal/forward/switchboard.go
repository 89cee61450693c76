// Package forward keeps a client's socket while the master of its broker's group changes.
//
// Stock clients look for a new master only every 30 s, and no error makes them look sooner. So each
// connection is a link, which the Switchboard points at this broker, at the master, or at nothing for
// the moment. A link to the master relays frames both ways, on a connection of its own. When it is
// pointed elsewhere it says again who the client is, and repeats what is safe to repeat: pulls, and
// whatever a broker that was no longer the master sent back unread. It never repeats a write that may
// have been stored.
package forward

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Origin says who is at the far end of a connection.
type Origin struct {
	auth.Caller
	// AccessKey is that of its last request.
	AccessKey string `json:"accessKey,omitempty"`
	// Via is the address of the broker that relays for it, or "".
	Via string `json:"via"`
	// Producers are the groups that it has sent as.
	Producers []string `json:"producers"`
}

// Local is a broker in this process.
type Local interface {
	// Attach is a remoting.Service that knows its client. ended may never be called.
	Attach(conn *remoting.Conn, origin Origin) (handle remoting.Handler, ended func())
}

// Target is where requests go. At the zero Target they wait.
type Target struct {
	Local    Local
	IsMaster bool   // Local is
	Address  string // of the master, if that is another broker
}

// Treatment is what a link must know of a request.
type Treatment struct {
	// Here handles it on this node whoever is master, if it is set. It must not block.
	Here func(auth.Caller, *remoting.Command, remoting.Responder)
	// Unanswered means that its sender reads no reply.
	Unanswered bool
	// MisreadsRefusals means that it must get no answer rather than a refusal.
	MisreadsRefusals bool
	// Repeatable means that it may wait long for its answer, and can be asked again.
	Repeatable bool
}

// route is a Target for as long as it is the current one.
type route struct {
	Target
	replaced chan struct{}
}

// Switchboard holds the links. Its methods are safe for concurrent use, but only one goroutine may Switch.
type Switchboard struct {
	address  string // this broker's
	guard    *auth.Guard
	treat    func(*remoting.Command) Treatment
	route    atomic.Pointer[route]
	links    sync.Map
	stopping atomic.Bool
}

// New returns the Switchboard of the broker at an address, pointed at nothing.
func New(address string, guard *auth.Guard, treat func(*remoting.Command) Treatment) *Switchboard {
	s := &Switchboard{address: address, guard: guard, treat: treat}
	s.route.Store(&route{replaced: make(chan struct{})})
	return s
}

// Serve is a remoting.Service.
func (s *Switchboard) Serve(conn *remoting.Conn) (remoting.Handler, func()) {
	l := &link{board: s, client: conn}
	l.origin.Caller, l.unwelcome = s.guard.Meet(conn.Socket())
	l.untilAdmitted = time.AfterFunc(strangerTimeout, conn.Close)
	s.links.Store(l, nil)
	return l.handle, func() {
		l.untilAdmitted.Stop()
		s.links.Delete(l)
		l.end()
	}
}

// BeginToStop is for when the clients' connections are about to be closed. From now on, relayed pulls are refused.
// A stock Go consumer pauses after that. After an answer it would at once pull into the closing connection, and wait for 30 s.
// BeginToStop returns once the consumers that were answered just before have had time to pull again.
func (s *Switchboard) BeginToStop() {
	s.stopping.Store(true)
	if s.route.Load().Address != "" {
		time.Sleep(grace)
	}
}

// Switch points every link at a target. When it returns, the Local before is handling no request and will get no more.
func (s *Switchboard) Switch(target Target) {
	old := s.route.Swap(&route{Target: target, replaced: make(chan struct{})})
	close(old.replaced)
	for key := range s.links.Range {
		l := key.(*link)
		l.inLocal.Lock()
		go l.catchUp() // An idle client must be known to the new master too.
		l.inLocal.Unlock()
	}
}
