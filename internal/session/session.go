// Package session knows the clients that are connected to a broker, and the groups that
// they belong to. None of it lasts: clients say it again in their heartbeats.
//
// Handlers see a Session, never a socket.
package session

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// ID names a session within one run of a broker. It is never 0.
type ID uint64

// Session is one client's connection. Its methods are safe for concurrent use.
type Session struct {
	ID      ID
	Address netip.AddrPort
	Via     string // the address of the broker that relays for it, or ""

	conn      *remoting.Conn
	idleTicks atomic.Int32
	account   atomic.Pointer[auth.Account]
	dialect   atomic.Pointer[remoting.Dialect]

	// Only the goroutine that handles the session's requests changes these, under the Registry's lock.
	clientID  string
	producers map[string]bool

	// Only that goroutine uses these.
	consumers  map[string]*Member
	strangerTo map[string]bool
	afresh     map[string]int // by group, the requests for its members since Registry.StartAfresh

	mu      sync.Mutex
	jobs    []func()
	added   sync.Cond // to jobs, or ended was set
	working bool      // it has a worker
	ended   bool      // so that its worker need not stay
}

// Responder returns the way to answer a request, and counts the session as alive.
func (s *Session) Responder(request *remoting.Command) remoting.Responder {
	if s.idleTicks.Load() != 0 {
		s.idleTicks.Store(0)
	}
	if s.Dialect() != request.Dialect() {
		s.dialect.Store(new(request.Dialect()))
	}
	return s.conn.Responder(request)
}

// Account returns the one that signed the client's last request. What the broker sends unasked goes by its rights.
func (s *Session) Account() *auth.Account { return s.account.Load() }

// SetAccount is told of each request's.
func (s *Session) SetAccount(a *auth.Account) {
	if s.account.Load() != a {
		s.account.Store(a)
	}
}

// Dialect returns that of the client's last request.
func (s *Session) Dialect() remoting.Dialect {
	if dialect := s.dialect.Load(); dialect != nil {
		return *dialect
	}
	return remoting.Dialect{}
}

// Notify sends the client a one-way request. It never blocks.
func (s *Session) Notify(request *remoting.Command) { s.conn.Notify(request) }

// Call sends the client a request and waits for its reply.
func (s *Session) Call(ctx context.Context, request *remoting.Command) (*remoting.Command, error) {
	return s.conn.Call(ctx, request)
}

// Later runs job on the session's own worker: after the jobs before it, and only while the
// client keeps up with reading. It is for work that reads the disk and sends much. So a slow
// read delays no send, and a client that never reads holds up nobody else and costs little
// memory. Jobs that remain when the connection ends are dropped.
func (s *Session) Later(job func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs = append(s.jobs, job); !s.working {
		s.working = true
		go s.work()
	}
	s.added.Signal()
}

func (s *Session) work() {
	for jobs := s.nextJobs(nil); len(jobs) > 0; jobs = s.nextJobs(jobs) {
		for _, job := range jobs {
			if s.conn.WaitForRoom() {
				job()
			}
		}
	}
}

func (s *Session) nextJobs(done []func()) (jobs []func()) {
	clear(done)
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.jobs) == 0 && !s.ended {
		s.added.Wait()
	}
	jobs, s.jobs, s.working = s.jobs, done[:0], len(s.jobs) > 0
	return jobs
}

func (s *Session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.added.Signal()
}
