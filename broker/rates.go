package broker

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// rateWindow is the least time that a rate is taken over, once the broker has run for that long.
const rateWindow = 10 * time.Second

// rates count the messages that each topic is sent, under no group, and that each group is served.
type rates struct {
	counters sync.Map // of *rateCounter, by groupTopic

	mu                sync.Mutex
	lastAt, currentAt time.Time // when the two windows began
}

type groupTopic struct{ group, topic string }

// clone returns a key that keeps no request's header alive.
func (k groupTopic) clone() groupTopic {
	return groupTopic{strings.Clone(k.group), strings.Clone(k.topic)}
}

type rateCounter struct {
	messages, bytes   atomic.Int64
	atLast, atCurrent int64 // what messages was when the two windows began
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
func (r *rates) turn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastAt, r.currentAt = r.currentAt, time.Now(); r.lastAt.IsZero() {
		r.lastAt = r.currentAt
	}
	for _, counter := range r.counters.Range {
		counter := counter.(*rateCounter)
		counter.atLast, counter.atCurrent = counter.atCurrent, counter.messages.Load()
	}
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
