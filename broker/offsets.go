package broker

import (
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
)

// offsetInterval is how often consumers' offsets are logged. Each pull brings one, and a sync
// for each would cost more than the pull. A crash repeats at most this much of the consuming.
const offsetInterval = time.Second

type offsetKey struct {
	group string
	queue consumequeue.ID
}

// recentOffsets are the offsets that the state may not have yet.
type recentOffsets struct {
	state   *state.State
	logging sync.Mutex // held from reading the offsets to submitting them, so that the latest is logged last
	mu      sync.Mutex
	version uint64
	offsets map[offsetKey]recentOffset
	fences  map[offsetKey]*fence
}

func (o *recentOffsets) start(s *state.State) {
	o.state, o.offsets, o.fences = s, map[offsetKey]recentOffset{}, map[offsetKey]*fence{}
}

type recentOffset struct {
	offset  int64
	version uint64
}

// readOffset answers with where a group is in a queue.
func (b *Broker) readOffset(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, mayStartAtZero := header.Text("consumerGroup"), header.OptionalText("setZeroIfNotFound") != "false"
	return b.answerOffset(r, header, func(q queue) (int64, error) {
		if offset, known := b.groupOffset(group, q); known {
			if b.sessions.Group(group).Member(r.from) != nil {
				b.offsets.tell(offsetKey{group, q.number})
			}
			return offset, nil
		}
		from := b.consumerOf(r.from, group).From
		offset, isOldest := startOffset(q, from != protocol.FromFirst)
		if mayStartAtZero && isOldest && (from != protocol.FromTime || isRetryTopic(q.name.Topic)) {
			return offset, nil
		}
		return 0, protocol.Errorf(protocol.NotFound, "the group %.200q has no offset in this queue", group)
	})
}

// startOffset returns where a group that is new to a queue begins. It reads one that has lost nothing from its
// start, even "from last". Otherwise what is sent between its own start and its first rebalance would be passed over.
func startOffset(q queue, fromLast bool) (offset int64, isOldest bool) {
	if fromLast && q.oldest > 0 && !isRetryTopic(q.name.Topic) {
		return q.end, false
	}
	return q.oldest, true
}

func (b *Broker) groupOffset(group string, q queue) (int64, bool) {
	if !q.exists() {
		return 0, false
	}
	b.offsets.mu.Lock()
	defer b.offsets.mu.Unlock()
	if recent, ok := b.offsets.offsets[offsetKey{group, q.number}]; ok {
		return recent.offset, true
	}
	if f := b.offsets.fences[offsetKey{group, q.number}]; f != nil && f.until.IsZero() { // The reset may still be on its way.
		return f.target, true
	}
	return b.state.Offset(group, q.number)
}

// writeOffset stores where a group is in a queue. If its sender waits, it is logged first.
func (b *Broker) writeOffset(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, offset := header.Text("consumerGroup"), header.Int64("commitOffset")
	q, err := b.queueIn(&header)
	if err != nil {
		return err
	}
	if !q.exists() && r.to.Awaited() {
		return b.errNoSuchTopic(q.name.Topic)
	}
	isOperators := r.to.Awaited() && b.sessions.Group(group).Member(r.from) == nil
	if err := b.setOffset(group, q, offset, isOperators); err != nil {
		return err
	}
	if b.promptStranger(r.from, group) { // No pull came first, so it is waiting for dead ones.
		b.sessions.StartAfresh(r.from, group)
	}
	if r.to.Awaited() {
		caller := r.caller
		b.logOffsetsThen(func(err error) { b.answer(caller, unwritten(err)) })
	}
	return nil
}

// setOffset stores a consumer's offset if no fence is in its way. An operator's replaces the fence.
func (b *Broker) setOffset(group string, q queue, offset int64, isOperators bool) error {
	if offset < 0 || !q.exists() { // The stock Go client flushes -1 for a queue that it has not read.
		return nil
	}
	if err := protocol.CheckConsumerGroup(group); err != nil {
		return err
	}
	key, o := offsetKey{group, q.number}, &b.offsets
	o.mu.Lock()
	defer o.mu.Unlock()
	if isOperators {
		delete(o.fences, key)
	} else if f := o.fenceAt(key); f != nil && !f.covers(offset) {
		return nil
	}
	if _, pending := o.offsets[key]; !pending {
		if b.state.HasOffset(group, q.number, offset) {
			return nil
		}
		if err := b.admitGroup(group); err != nil {
			return err
		}
	}
	o.put(key, offset)
	return nil
}

// put needs the lock.
func (o *recentOffsets) put(key offsetKey, offset int64) {
	o.version++
	o.offsets[key] = recentOffset{offset: offset, version: o.version}
}

func (b *Broker) logOffsets() { b.logOffsetsThen(func(error) {}) }

// logOffsetsThen logs the recent offsets, and calls done when they are stored.
func (b *Broker) logOffsetsThen(done func(error)) {
	o := &b.offsets
	o.logging.Lock()
	defer o.logging.Unlock()

	var r record.Offsets
	o.mu.Lock()
	o.liftLapsed()
	version := o.version
	for key, recent := range o.offsets {
		r.Offsets = append(r.Offsets, record.Offset{Group: key.group, Queue: uint32(key.queue), Offset: recent.offset, Fenced: o.fences[key] != nil})
	}
	o.mu.Unlock()
	if len(r.Offsets) == 0 {
		done(nil)
		return
	}
	b.replica.Submit(record.Append(nil, &r), replica.Prompt, func(_ []state.Outcome, err error) {
		if err == nil {
			o.forgetUpTo(version)
		}
		done(err)
	})
}

func (o *recentOffsets) forgetUpTo(version uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, recent := range o.offsets {
		if recent.version <= version {
			delete(o.offsets, key)
		}
	}
}
