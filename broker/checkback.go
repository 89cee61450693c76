package broker

import (
	"strconv"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/txn"
)

// checkTick is how late a check can be.
const checkTick = 100 * time.Millisecond

// checks is the txn.Schedule, made safe for the goroutines that tell it what happens.
type checks struct {
	nudge    nudge // for when a check may have become possible
	mu       sync.Mutex
	schedule *txn.Schedule
}

func (c *checks) start(settings config.Broker, s *state.State, mayAsk func(txn.ProducerID, consumequeue.ID) bool) {
	c.nudge = make(nudge, 1)
	c.schedule = txn.NewSchedule(txn.Policy{IntervalMillis: settings.CheckInterval.Milliseconds(), MaxChecks: settings.MaxChecks, MayAsk: mayAsk})
	for id, half := range s.Halves {
		c.schedule.Track(id, half)
	}
}

func (c *checks) follow(changes []state.HalfChange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		if !change.Settled {
			c.schedule.Track(change.ID, change.Half)
		} else if c.schedule.Forget(change.ID) { // The SDK does not mark a final decision as an answer.
			c.nudge.send()
		}
	}
}

func (c *checks) setSender(half int64, sender session.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schedule.SetSender(half, txn.ProducerID(sender))
}

func (c *checks) answered(half int64, now time.Time) {
	c.change(func() { c.schedule.Answered(half, now.UnixMilli()) })
}

func (c *checks) joined(group string, id session.ID) {
	c.change(func() { c.schedule.Joined(group, txn.ProducerID(id)) })
}

func (c *checks) left(group string, id session.ID) {
	c.change(func() { c.schedule.Left(group, txn.ProducerID(id)) })
}

func (c *checks) count(half int64) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.schedule.Checks(half)
}

func (c *checks) health(group string) (producers, silences int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.schedule.Health(group)
}

func (c *checks) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	c.nudge.send()
}

// sendChecks asks producers about the halves that are due, and parks those that they have not settled.
func (b *Broker) sendChecks() {
	b.checks.mu.Lock()
	due, park := b.checks.schedule.Due(b.now().UnixMilli())
	b.checks.mu.Unlock()

	for _, check := range due {
		if to := b.sessions.Get(session.ID(check.Producer)); to != nil {
			to.Later(func() { b.sendCheck(to, check) })
		}
	}
	for _, id := range park {
		if half, open := b.state.Half(id); open {
			b.log.Warn("transaction parked: its checks have not settled it, and will go on at a slower rate",
				"group", half.Group.Value(), "offsetId", message.OffsetID(b.storeHost, id), "checks", b.config.MaxChecks)
			b.replica.Submit(record.Append(nil, &record.Park{Half: id, At: b.now().UnixMilli()}), replica.Lazy, nil)
		}
	}
}

// sendCheck sends the half itself, from where it lies. A check writes nothing to the log.
func (b *Broker) sendCheck(to *session.Session, check txn.Check) {
	half, open := b.state.Half(check.Half)
	if !open || !to.Reserve(int(half.Size)) {
		return
	}
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	m, err := reader.Held(half.Message)
	if err != nil {
		b.log.Error("cannot check a transaction", "position", check.Half, "error", err)
		return
	}
	if counted := m.Properties.With(message.PropertyCheckCount, strconv.Itoa(check.Count)); len(counted) <= message.MaxPropertiesBytes {
		m.Properties = counted
	}
	id := m.Properties.Get(message.PropertyID)
	reader.wire = b.appendFor(to, reader.wire[:0], b.unqueued(m, check.Half))
	b.metrics.Checks.Inc()
	to.Notify(remoting.NewRequest(protocol.CheckTransaction, reader.wire,
		remoting.Int("commitLogOffset", check.Half),
		remoting.Int("tranStateTableOffset", 0),
		remoting.Text("msgId", id),
		remoting.Text("transactionId", id),
		remoting.Text("offsetMsgId", message.OffsetID(b.storeHost, check.Half)),
		remoting.Text("topic", m.Topic),
		remoting.Text("bname", b.config.Name),
	))
}
