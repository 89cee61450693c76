package broker

import (
	"maps"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/record"
)

// fenceTime is how long a fence stays once a consumer has followed the reset.
// Stock clients go on flushing their old offsets for 10 s after they have been told of it.
const fenceTime = 30 * time.Second

// fence keeps a group's consumers from undoing a reset. They know nothing of it until a pull
// is sent to the target, so only what has been served from there on may be pulled or committed.
// The next master puts it up afresh, at the last offset that was logged.
type fence struct {
	target, reached int64
	// told says that a consumer has been given the target. Before that, one that pulls from there is still busy with what came before.
	told  bool
	until time.Time // zero until it has followed
}

func newFence(target int64) *fence { return &fence{target: target, reached: target} }

func (f *fence) covers(offset int64) bool {
	return !f.until.IsZero() && f.target <= offset && offset <= f.reached
}

func keyOf(o record.Offset) offsetKey { return offsetKey{o.Group, consumequeue.ID(o.Queue)} }

// fenceAt returns the fence that stands in a queue, or nil. The caller holds the lock.
func (o *recentOffsets) fenceAt(key offsetKey) *fence {
	f := o.fences[key]
	if _, isRecent := o.offsets[key]; f == nil && !isRecent {
		if target, fenced := o.state.Fence(key.group, key.queue); fenced {
			f = newFence(target)
			o.fences[key] = f
		}
	}
	return f
}

// fenceOff puts up fences, and drops the offsets that have not been logged.
func (o *recentOffsets) fenceOff(targets []record.Offset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range targets {
		o.fences[keyOf(t)] = newFence(t.Offset)
		delete(o.offsets, keyOf(t))
	}
}

// lift takes down a fence, unless the state has one there.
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
func (o *recentOffsets) liftLapsed() {
	for key, f := range o.fences {
		if f.until.IsZero() || time.Now().Before(f.until) {
			continue
		}
		delete(o.fences, key)
		_, isRecent := o.offsets[key]
		if stored, exists := o.state.Offset(key.group, key.queue); exists && !isRecent {
			o.put(key, stored)
		}
	}
}

// tell notes that a consumer has asked where to go on in a queue.
func (o *recentOffsets) tell(key offsetKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if f := o.fenceAt(key); f != nil {
		f.told = true
	}
}

// isUntold reports whether no consumer has yet heard of a reset.
func (o *recentOffsets) isUntold(reset record.Offset) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	f := o.fences[keyOf(reset)]
	return f != nil && f.target == reset.Offset && !f.told
}

// follow returns the fence that a pull is to move on, if there is one, where it goes on from, and whether it must be sent there.
func (o *recentOffsets) follow(group string, q queue, offset int64) (f *fence, from int64, mustMove bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !q.exists() {
		return nil, offset, false
	}
	if f = o.fenceAt(offsetKey{group, q.number}); f == nil {
		return nil, offset, false
	}
	f.target = max(f.target, q.oldest) // Retention may have got there first.
	f.reached = max(f.reached, f.target)
	if offset == f.target && (f.told || offset == 0) && f.until.IsZero() {
		f.until = time.Now().Add(fenceTime)
	}
	if f.told = true; !f.covers(offset) {
		return nil, f.target, true
	}
	return f, offset, false
}

// served lets a fence's consumers get as far as an offset.
func (o *recentOffsets) served(f *fence, next int64) {
	if f != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		f.reached = max(f.reached, next)
	}
}
