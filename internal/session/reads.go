package session

import "sync/atomic"

// readUnitBytes is how much of a request counts as one read. Its header stays in memory until it is answered.
const readUnitBytes = 1 << 10

// Reads counts the pulls, pops and lookups that are not answered yet, and shares their limit among the sessions.
type Reads struct {
	Limit int64
	total atomic.Int64
}

// Len returns how many there are.
func (r *Reads) Len() int64 { return r.total.Load() }

// Read is one that has been admitted.
type Read struct {
	session *Session
	weight  int64
}

// BeginRead admits a request of so many bytes, unless the session would then have more reads than are left
// for all the others. So one session can have half of the limit, and those that take much never lock out one that takes little.
func (s *Session) BeginRead(requestBytes int) (_ Read, admitted bool) {
	weight := int64(1 + requestBytes/readUnitBytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.reading+weight > s.reads.Limit-s.reads.total.Load()-weight {
		return Read{}, false
	}
	s.reading += weight
	s.reads.total.Add(weight)
	return Read{s, weight}, true
}

// End is called once, when the request is answered. A session that ends takes its reads with it.
func (r Read) End() {
	s := r.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.reading -= r.weight
		s.reads.total.Add(-r.weight)
	}
}

// IsReading reports whether the session has any reads.
func (s *Session) IsReading() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reading > 0
}
