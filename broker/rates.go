package broker

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// rateWindow is the least time that a rate is taken over, once the broker has run for that long.
const rateWindow = 10 * time.Second

// spans are the minute, the hour and the day. Each is so many steps of so many windows, and the step that is under way.
var spans = [...]struct{ steps, windows int }{{6, 1}, {12, 30}, {24, 360}}

// rates count the messages that each topic is sent, under no group, and that each group is served.
type rates struct {
	counters sync.Map // of *rateCounter, by groupTopic

	mu                sync.Mutex
	lastAt, currentAt time.Time // when the two windows began
	turns             int
	stepsAt           [len(spans)][]time.Time // when each span's steps began, oldest first
}

type groupTopic struct{ group, topic string }

// clone returns a key that keeps no request's header alive.
func (k groupTopic) clone() groupTopic {
	return groupTopic{strings.Clone(k.group), strings.Clone(k.topic)}
}

type rateCounter struct {
	messages, bytes      atomic.Int64
	atLast, atCurrent    int64               // what messages was when the two windows began
	atSteps              [len(spans)][]int64 // and when the steps did that began after it was made
	atYesterday, atToday int64               // and when the two days did
}

// flow is what a counter has counted in this spell, and its present rate of messages.
type flow struct {
	messages, bytes int64
	perSecond       float64
}

func (r *rates) add(key groupTopic, messages, bytes int) {
	counter, known := r.counters.Load(key)
	if !known {
		counter, _ = r.counters.LoadOrStore(key.clone(), new(rateCounter))
	}
	counter.(*rateCounter).messages.Add(int64(messages))
	counter.(*rateCounter).bytes.Add(int64(bytes))
}

// turn begins a new window.
func (r *rates) turn() { r.turnAt(time.Now()) }

func (r *rates) turnAt(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastAt, r.currentAt = r.currentAt, now; r.lastAt.IsZero() {
		r.lastAt = r.currentAt
	}
	var stepping []int
	for i, span := range spans {
		if r.turns%span.windows == 0 {
			stepping, r.stepsAt[i] = append(stepping, i), appendStep(r.stepsAt[i], now, span.steps)
		}
	}
	r.turns++
	isNewDay := now.YearDay() != r.lastAt.YearDay()
	for key, counter := range r.counters.Range {
		counter := counter.(*rateCounter)
		counter.atLast, counter.atCurrent = counter.atCurrent, counter.messages.Load()
		for _, i := range stepping {
			counter.atSteps[i] = appendStep(counter.atSteps[i], counter.atCurrent, spans[i].steps)
		}
		if isNewDay {
			if counter.atYesterday, counter.atToday = counter.atToday, counter.atCurrent; counter.atYesterday == counter.atToday {
				r.counters.Delete(key) // It was idle all yesterday, and its topic or group may be gone.
			}
		}
	}
}

// appendStep notes the beginning of a step, and keeps those of so many before it.
func appendStep[T any](beginnings []T, next T, steps int) []T {
	return append(beginnings[max(0, len(beginnings)-steps):], next)
}

// traffic returns what a counter has counted in each span, or in as much of it as this spell has lasted.
func (r *rates) traffic(key groupTopic, now time.Time) protocol.TrafficBody {
	r.mu.Lock()
	defer r.mu.Unlock()
	var in [len(spans)]protocol.TrafficSpan
	if counter, known := r.counters.Load(key); known {
		counter := counter.(*rateCounter)
		for i, beginnings := range r.stepsAt {
			if in[i].Messages = counter.messages.Load(); len(counter.atSteps[i]) == len(beginnings) {
				in[i].Messages -= counter.atSteps[i][0]
			}
			in[i].PerSecond = float64(in[i].Messages) / max(1, now.Sub(beginnings[0]).Seconds())
		}
	}
	return protocol.TrafficBody{Minute: in[0], Hour: in[1], Day: in[2]}
}

// dayTotals are a count of messages at the last two midnights, and now.
type dayTotals struct{ atYesterday, atToday, now int64 }

// byDay returns the sums of the chosen counters.
func (r *rates) byDay(chosen func(groupTopic) bool) (sum dayTotals) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, counter := range r.counters.Range {
		if counter := counter.(*rateCounter); chosen(key.(groupTopic)) {
			sum = dayTotals{sum.atYesterday + counter.atYesterday, sum.atToday + counter.atToday, sum.now + counter.messages.Load()}
		}
	}
	return sum
}

// flows returns every counter's.
func (r *rates) flows() map[groupTopic]flow {
	r.mu.Lock()
	defer r.mu.Unlock()
	flows, seconds := map[groupTopic]flow{}, max(1, time.Since(r.lastAt).Seconds())
	for key, counter := range r.counters.Range {
		counter := counter.(*rateCounter)
		messages := counter.messages.Load()
		flows[key.(groupTopic)] = flow{messages: messages, bytes: counter.bytes.Load(), perSecond: float64(messages-counter.atLast) / seconds}
	}
	return flows
}

// perSecond returns the sum of the chosen counters' rates.
func (r *rates) perSecond(chosen func(groupTopic) bool) (sum float64) {
	for key, flow := range r.flows() {
		if chosen(key) {
			sum += flow.perSecond
		}
	}
	return sum
}
