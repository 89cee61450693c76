package broker

import (
	"maps"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/state"
)

// fenceTime is how long a fence stays once a consumer has followed the reset.
// Stock clients go on flushing their old offsets for 10 s after they have been told of it.
const fenceTime = 30 * time.Second

// fence keeps a group's consumers from undoing a reset. They know nothing of it until a pull
// is sent to the target, so only what has been served from there on may be pulled or committed.
// The next master puts it up afresh, at the last offset that was logged.
type fence struct {
	target, reached int64
	until           time.Time // zero until a pull has come from the target
}

func (f *fence) covers(offset int64) bool {
	return !f.until.IsZero() && f.target <= offset && offset <= f.reached
}

func keyOf(o record.Offset) offsetKey { return offsetKey{o.Group, consumequeue.ID(o.Queue)} }

// fenceOff puts up fences, and drops the offsets that have not been logged.
func (o *recentOffsets) fenceOff(targets []record.Offset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range targets {
		o.fences[keyOf(t)] = &fence{target: t.Offset, reached: t.Offset}
		delete(o.offsets, keyOf(t))
	}
}

func (o *recentOffsets) lift(key offsetKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.fences, key)
}

func (o *recentOffsets) liftAll(group string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.fences, func(key offsetKey, _ *fence) bool { return key.group == group })
}

// liftLapsed takes down the fences whose time is up, and sees to it that the log will say so. The caller holds the lock.
func (o *recentOffsets) liftLapsed(s *state.State) {
	for key, f := range o.fences {
		if f.until.IsZero() || time.Now().Before(f.until) {
			continue
		}
		delete(o.fences, key)
		_, isRecent := o.offsets[key]
		if stored, exists := s.Offset(key.group, key.queue); exists && !isRecent {
			o.put(key, stored)
		}
	}
}

// follow returns where a pull must go on from, and the fence that it is to move on, if there is one.
func (o *recentOffsets) follow(group string, q queue, offset int64) (from int64, f *fence) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if f = o.fences[offsetKey{group, q.number}]; f == nil || !q.exists() {
		return offset, nil
	}
	f.target = max(f.target, q.oldest) // Retention may have got there first.
	f.reached = max(f.reached, f.target)
	if offset == f.target && f.until.IsZero() {
		f.until = time.Now().Add(fenceTime)
	}
	if !f.covers(offset) {
		return f.target, nil
	}
	return offset, f
}

// served lets a fence's consumers get as far as an offset.
func (o *recentOffsets) served(f *fence, next int64) {
	if f != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		f.reached = max(f.reached, next)
	}
}
