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
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// workerLinger is how long a worker waits for more to do, so that a busy session keeps its stack and an idle one has none.
const workerLinger = 100 * time.Millisecond

// ID names a session within one run of a broker. It is never 0.
type ID uint64

// Session is one client's connection. Its methods are safe for concurrent use.
type Session struct {
	ID      ID
	Address netip.AddrPort
	Via     string // the address of the broker that relays for it, or ""

	conn      *remoting.Conn
	reads     *Reads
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

	reserved int64 // by the job that is running

	mu      sync.Mutex
	reading int64 // its part of reads
	jobs    []func()
	added   sync.Cond // to jobs, or ended or idle was set
	working bool      // it has a worker
	watched bool      // lookForIdleness is due
	busy    bool      // it has been given a job since the last look
	idle    bool      // the last look found that it had not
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
	s.jobs, s.busy, s.idle = append(s.jobs, job), true, false
	if !s.working {
		s.working = true
		go s.work()
	}
	if !s.watched {
		s.watched = true
		time.AfterFunc(workerLinger, s.lookForIdleness)
	}
	s.added.Signal()
}

func (s *Session) lookForIdleness() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched, s.idle, s.busy = s.busy, !s.busy, false; s.watched {
		time.AfterFunc(workerLinger, s.lookForIdleness)
	} else {
		s.added.Signal()
	}
}

// Reserve is for a job that is about to read so many bytes for the client. It waits until there is
// memory for them, which is the job's until it returns. It returns false if the client has gone.
func (s *Session) Reserve(bytes int) (open bool) {
	if s.reserved > 0 { // Jobs that waited while they held some could block each other.
		return true
	}
	s.reserved, open = s.conn.Reserve(bytes)
	return open
}

// Charge counts a reply that outlives its job against the memory, until Release.
func (s *Session) Charge(bytes int) (taken int64) { return s.conn.Charge(bytes) }

// Release gives back what Charge took.
func (s *Session) Release(taken int64) { s.conn.Release(taken) }

func (s *Session) work() {
	for jobs := s.nextJobs(nil); len(jobs) > 0; jobs = s.nextJobs(jobs) {
		for _, job := range jobs {
			if s.conn.WaitForRoom() {
				job()
				s.conn.Release(s.reserved)
				s.reserved = 0
			}
		}
	}
}

func (s *Session) nextJobs(done []func()) (jobs []func()) {
	clear(done)
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.jobs) == 0 && !s.ended && !s.idle {
		s.added.Wait()
	}
	jobs, s.jobs, s.working = s.jobs, done[:0], len(s.jobs) > 0
	return jobs
}

func (s *Session) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads.total.Add(-s.reading)
	s.ended, s.reading = true, 0
	s.added.Signal()
}
