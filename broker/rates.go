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
	current atomic.Int64
	last    int64
}

func (r *rates) add(key groupTopic, messages int) {
	counter, known := r.counters.Load(key)
	if !known {
		counter, _ = r.counters.LoadOrStore(key.clone(), new(rateCounter))
	}
	counter.(*rateCounter).current.Add(int64(messages))
}

// turn begins a new window.
func (r *rates) turn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastAt, r.currentAt = r.currentAt, time.Now(); r.lastAt.IsZero() {
		r.lastAt = r.currentAt
	}
	for key, counter := range r.counters.Range {
		counter := counter.(*rateCounter)
		if counter.last = counter.current.Swap(0); counter.last == 0 {
			r.counters.Delete(key)
		}
	}
}

// perSecond returns the sum of the chosen counters' rates.
func (r *rates) perSecond(chosen func(groupTopic) bool) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	var messages int64
	for key, counter := range r.counters.Range {
		if counter := counter.(*rateCounter); chosen(key.(groupTopic)) {
			messages += counter.last + counter.current.Load()
		}
	}
	return float64(messages) / max(1, time.Since(r.lastAt).Seconds())
}
