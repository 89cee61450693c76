package txn

import (
	"container/heap"
	"container/list"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
)

const (
	// MaxChecksInFlight is how many checks one producer is left to answer at a time.
	MaxChecksInFlight = 32
	// ParkedSlowdown is how many intervals lie between the checks of a parked half.
	ParkedSlowdown = 10
)

// Policy sets the pace of checks.
type Policy struct {
	IntervalMillis int64 // between two checks of a half; an answer is awaited that long
	MaxChecks      int   // after that many, a half is parked
	// MayAsk, if it is set, says whether a producer may be shown a half that is bound for a queue.
	MayAsk func(ProducerID, consumequeue.ID) bool
}

// Check is a question to send.
type Check struct {
	Half     int64
	Producer ProducerID
	Count    int // 1 for the half's first check
}

// Schedule decides whom to ask about each open half, and when. It is told what happens and
// Due says what to do. It is not safe for concurrent use.
//
// A half waits in the heap until it is due, then in a producer's line for its turn, or with
// its group's orphans if no producer is connected. Only a check that is sent is counted.
type Schedule struct {
	policy    Policy
	inquiries map[int64]*inquiry
	timers    timers
	groups    map[string]*producerGroup
	busy      map[*producer]struct{} // those with somebody in line
	now       int64                  // at the last Due
}

// inquiry is the state of asking about one half.
type inquiry struct {
	half   int64
	group  string
	queue  consumequeue.ID
	checks int
	parked bool

	sender       ProducerID
	senderSilent bool
	lastAsked    ProducerID
	askedAt      int64
	awaiting     *producer // while a check is in flight

	dueAt     int64
	heapIndex int // -1 outside the heap
	line      *list.List
	place     *list.Element
}

// NewSchedule returns an empty Schedule.
func NewSchedule(policy Policy) *Schedule {
	return &Schedule{
		policy: policy, inquiries: map[int64]*inquiry{},
		groups: map[string]*producerGroup{}, busy: map[*producer]struct{}{},
	}
}

// Track starts to follow an open half, or starts over with one whose CheckAt has changed.
func (s *Schedule) Track(id int64, half Half) {
	if half.IsLate {
		return
	}
	q := s.inquiries[id]
	if q == nil {
		q = &inquiry{half: id, group: half.Group.Value(), queue: half.Queue, parked: half.Parked, heapIndex: -1}
		s.inquiries[id] = q
	}
	q.senderSilent, q.askedAt = false, 0
	s.detach(q)
	s.wait(q, half.CheckAt)
}

// SetSender says who sent a half. That producer knows best, and is asked first.
func (s *Schedule) SetSender(id int64, sender ProducerID) {
	if q := s.inquiries[id]; q != nil {
		q.sender = sender
	}
}

// Hurry makes a half due now, even if it is parked, and reports whether it is one that is asked about.
func (s *Schedule) Hurry(id int64) (followed bool) {
	if followed = s.inquiries[id] != nil; followed {
		s.Track(id, Half{})
	}
	return followed
}

// Forget stops following a half that has been settled, and reports whether that makes room for another check.
func (s *Schedule) Forget(id int64) (wasInFlight bool) {
	if q := s.inquiries[id]; q != nil {
		wasInFlight = q.awaiting != nil
		s.detach(q)
		delete(s.inquiries, id)
	}
	return wasInFlight
}

// Answered notes that the check in flight for a half got an answer, whatever it was.
func (s *Schedule) Answered(id int64, now int64) {
	q := s.inquiries[id]
	if q == nil || q.awaiting == nil {
		return
	}
	q.awaiting.answeredAt, s.group(q.group).silences = now, 0
	q.senderSilent = q.senderSilent && q.lastAsked != q.sender
	q.leaveLine()
}

// Checks returns how often a half has been asked about.
func (s *Schedule) Checks(id int64) int {
	if q := s.inquiries[id]; q != nil {
		return q.checks
	}
	return 0
}

// Due returns the checks to send now, and the halves to park.
func (s *Schedule) Due(now int64) (checks []Check, park []int64) {
	s.now = now
	for len(s.timers) > 0 && s.timers[0].dueAt <= now {
		q := s.timers[0]
		if q.awaiting != nil {
			s.noteSilence(q)
		}
		s.detach(q)
		if q.checks >= s.policy.MaxChecks && !q.parked {
			q.parked = true
			park = append(park, q.half)
		}
		if next := q.askedAt + ParkedSlowdown*s.policy.IntervalMillis; q.parked && next > now {
			s.wait(q, next)
		} else {
			s.route(q)
		}
	}
	for p := range s.busy {
		for p.line.Len() > 0 && p.inFlight.Len() < MaxChecksInFlight {
			checks = append(checks, s.ask(p, first(&p.line), now))
		}
		if p.line.Len() == 0 {
			delete(s.busy, p)
		}
	}
	return checks, park
}

func (s *Schedule) ask(p *producer, q *inquiry, now int64) Check {
	q.joinLine(&p.inFlight)
	q.awaiting, q.lastAsked, q.askedAt = p, p.id, now
	q.checks++
	s.wait(q, now+s.policy.IntervalMillis)
	return Check{Half: q.half, Producer: p.id, Count: q.checks}
}

func (s *Schedule) wait(q *inquiry, until int64) {
	q.dueAt = until
	heap.Push(&s.timers, q)
}

// detach takes q out of the heap and out of any line.
func (s *Schedule) detach(q *inquiry) {
	if q.heapIndex >= 0 {
		heap.Remove(&s.timers, q.heapIndex)
	}
	q.leaveLine()
}

func (q *inquiry) joinLine(line *list.List) {
	q.leaveLine()
	q.line, q.place = line, line.PushBack(q)
}

func (q *inquiry) leaveLine() {
	if q.line != nil {
		q.line.Remove(q.place)
	}
	q.line, q.place, q.awaiting = nil, nil, nil
}

func first(line *list.List) *inquiry { return line.Front().Value.(*inquiry) }

// timers is a heap of inquiries by dueAt.
type timers []*inquiry

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].dueAt < t[j].dueAt }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].heapIndex, t[j].heapIndex = i, j
}

func (t *timers) Push(x any) {
	q := x.(*inquiry)
	q.heapIndex = len(*t)
	*t = append(*t, q)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	q := (*t)[last]
	(*t)[last], *t = nil, (*t)[:last]
	q.heapIndex = -1
	return q
}
