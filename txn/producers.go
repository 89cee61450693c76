package txn

import (
	"cmp"
	"container/list"
	"slices"
)

// ProducerID names a connection. It is never 0.
type ProducerID uint64

// producer is one connection's membership of one producer group.
type producer struct {
	id         ProducerID
	line       list.List // inquiries that wait their turn
	inFlight   list.List // inquiries that wait for its answer
	answeredAt int64
}

type producerGroup struct {
	producers []*producer // by id
	orphans   list.List   // inquiries that are due while there is no producer
	silences  int         // checks that have gone unanswered since one was last answered
}

func (g *producerGroup) find(id ProducerID) (int, bool) {
	return slices.BinarySearchFunc(g.producers, id, func(p *producer, id ProducerID) int { return cmp.Compare(p.id, id) })
}

// choose returns the sender, unless it is gone or silent, and otherwise the next in turn who may be asked, or nil.
func (s *Schedule) choose(g *producerGroup, q *inquiry) *producer {
	mayAsk := func(p *producer) bool { return s.policy.MayAsk == nil || s.policy.MayAsk(p.id, q.queue) }
	if i, connected := g.find(q.sender); connected && !q.senderSilent && mayAsk(g.producers[i]) {
		return g.producers[i]
	}
	next, _ := g.find(q.lastAsked + 1)
	for i := range g.producers {
		if p := g.producers[(next+i)%len(g.producers)]; mayAsk(p) {
			return p
		}
	}
	return nil
}

func (s *Schedule) group(name string) *producerGroup {
	if s.groups[name] == nil {
		s.groups[name] = &producerGroup{}
	}
	return s.groups[name]
}

// Health returns how many connections can be asked about a group's halves, and how many checks in a row they have left unanswered.
func (s *Schedule) Health(group string) (producers, silences int) {
	if g := s.groups[group]; g != nil {
		return len(g.producers), g.silences
	}
	return 0, 0
}

// Joined notes that a connection can be asked about a group's halves.
func (s *Schedule) Joined(group string, id ProducerID) {
	g := s.group(group)
	if i, known := g.find(id); !known {
		g.producers = slices.Insert(g.producers, i, &producer{id: id})
		s.reroute(&g.orphans)
	}
}

// Left is the reverse of Joined. What the connection was to answer goes to others at once.
func (s *Schedule) Left(group string, id ProducerID) {
	g := s.group(group)
	if i, known := g.find(id); known {
		p := g.producers[i]
		g.producers = slices.Delete(g.producers, i, i+1)
		s.reroute(&p.inFlight)
		s.reroute(&p.line)
	}
	if len(g.producers) == 0 && g.orphans.Len() == 0 {
		delete(s.groups, group)
	}
}

// route puts an inquiry that is due in line.
func (s *Schedule) route(q *inquiry) {
	s.detach(q)
	g := s.group(q.group)
	p := s.choose(g, q)
	if p == nil {
		if q.joinLine(&g.orphans); len(g.producers) > 0 { // One of them may be given the right.
			s.wait(q, s.now+s.policy.IntervalMillis)
		}
		return
	}
	q.joinLine(&p.line)
	s.busy[p] = struct{}{}
}

func (s *Schedule) reroute(line *list.List) {
	for range line.Len() {
		s.route(first(line))
	}
}

// noteSilence deals with a check that was never answered. If its producer has answered
// nothing else meanwhile, those in line behind it need not each find that out in turn.
func (s *Schedule) noteSilence(q *inquiry) {
	p := q.awaiting
	q.passOver(p)
	s.group(q.group).silences++
	if p.answeredAt >= q.askedAt || len(s.group(q.group).producers) == 1 {
		return
	}
	for range p.line.Len() {
		behind := first(&p.line)
		behind.passOver(p)
		s.route(behind)
	}
}

func (q *inquiry) passOver(p *producer) {
	q.lastAsked = p.id
	q.senderSilent = q.senderSilent || p.id == q.sender
}
