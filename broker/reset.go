package broker

import (
	"errors"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// heedTime is how long consumers get to learn of a reset from a pull.
const heedTime = 3 * time.Second

// resetOrder says where to move a group in a topic.
type resetOrder struct {
	group, topic string
	queueID      int32 // or protocol.AnyQueue
	offset       int64 // negative to go by time
	time         int64 // negative for the end
	mayAdvance   bool
}

// resetOffsets moves a group, whether it is running or not, and answers with where it now is.
func (b *Broker) resetOffsets(r request) error {
	header := protocol.ReadHeader(r.Command)
	order := resetOrder{
		group: header.Text("group"), topic: header.Text("topic"), queueID: header.Int32Or("queueId", protocol.AnyQueue),
		offset: header.Int64Or("offset", -1), time: header.Int64("timestamp"), mayAdvance: header.Bool("isForce"),
	}
	if err := header.Err(); err != nil {
		return err
	}
	if _, known := b.state.GroupSettings(order.group); !known {
		return b.errNoSuchGroup(order.group)
	}
	reset, table, err := b.planReset(order)
	if err != nil {
		return err
	}
	if b.state.Consumer(order.group).Model == protocol.Broadcasting {
		err = b.resetBroadcasters(order, table)
	} else if err = b.storeReset(reset); err == nil {
		members := b.sessions.Group(order.group).Clients()
		time.AfterFunc(heedTime, func() { b.interruptStuck(order, reset, members) })
	}
	if err == nil {
		b.log.Info("offsets reset", "group", order.group, "topic", order.topic, "to", string(table), "client", r.from.Address)
		r.to.Reply(protocol.Success, "", table)
	}
	return err
}

func (b *Broker) planReset(order resetOrder) (reset record.Reset, body []byte, err error) {
	queues, err := b.queuesOf(order.topic)
	switch {
	case err != nil:
		return reset, nil, err
	case order.queueID >= 0:
		q, err := b.findQueue(topic.Queue{Topic: order.topic, ID: order.queueID})
		if queues = []queue{q}; err != nil {
			return reset, nil, err
		}
	case order.offset >= 0:
		return reset, nil, protocol.Errorf(protocol.BadParameter, "an offset needs a queueId")
	}
	var table protocol.QueueTable
	for _, q := range queues {
		target, err := b.resetTarget(order, q)
		if err != nil {
			return reset, nil, err
		}
		reset.Offsets.Offsets = append(reset.Offsets.Offsets, record.Offset{Group: order.group, Queue: uint32(q.number), Offset: target})
		table.Add(b.refTo(q.name), target)
	}
	return reset, table.Body(), nil
}

func (b *Broker) resetTarget(order resetOrder, q queue) (target int64, err error) {
	switch target = q.end; {
	case order.offset > q.end || order.offset >= 0 && order.offset < q.oldest:
		return 0, protocol.Errorf(protocol.BadParameter, "the offset %d is outside the queue, which runs from %d to %d", order.offset, q.oldest, q.end)
	case order.offset >= 0:
		return order.offset, nil
	case order.time >= 0:
		target, err = b.state.OffsetAt(q.number, order.time)
	}
	if current, known := b.groupOffset(order.group, q); known && !order.mayAdvance {
		target = min(target, max(current, q.oldest))
	}
	return target, err
}

// storeReset returns once a reset is in force. Offsets that consumers sent before it are never logged after it.
func (b *Broker) storeReset(reset record.Reset) error {
	b.logOffsets() // A trace tells from them what the reset passes over.
	stored := make(chan error, 1)
	b.offsets.logging.Lock()
	b.offsets.fenceOff(reset.Offsets.Offsets)
	b.replica.Submit(record.Append(nil, &reset), replica.Synced, func(_ []state.Outcome, err error) { stored <- err })
	b.offsets.logging.Unlock()

	err := <-stored
	if errors.Is(err, replica.ErrNotMaster) || errors.Is(err, replica.ErrStalled) { // It will not be stored later either.
		for _, o := range reset.Offsets.Offsets {
			b.offsets.lift(keyOf(o))
		}
	}
	b.held.wakeAll()
	return unwritten(err)
}

// interruptStuck tells members of the queues that nobody has pulled since a reset, as a consumer that is stuck on a message does not.
// It is the last resort, since it stops all their work for 10 s.
func (b *Broker) interruptStuck(order resetOrder, reset record.Reset, members []*session.Member) {
	if pops, _ := b.state.Mode(order.group, order.topic); pops {
		return
	}
	var table protocol.QueueTable
	queues, _ := b.queuesOf(order.topic) // It may have been deleted since.
	stuck := false
	for _, o := range reset.Offsets.Offsets {
		if i := slices.IndexFunc(queues, func(q queue) bool { return q.number == keyOf(o).queue }); i >= 0 && b.offsets.isUntold(o) {
			table.Add(b.refTo(queues[i].name), o.Offset)
			stuck = true
		}
	}
	if stuck {
		announceReset(order, table.Body(), members)
	}
}

// resetBroadcasters can only tell the members that are there, since each keeps its own offsets.
func (b *Broker) resetBroadcasters(order resetOrder, table []byte) error {
	members := b.sessions.Group(order.group).Clients()
	if announceReset(order, table, members); len(members) == 0 {
		return protocol.Errorf(protocol.ConsumerOffline, "a broadcasting group can be reset only while it runs, and %s has no members", order.group)
	}
	return nil
}

func announceReset(order resetOrder, table []byte, members []*session.Member) {
	for _, m := range members {
		m.Session.Notify(remoting.NewRequest(protocol.OffsetsWereReset, table,
			remoting.Text("topic", order.topic), remoting.Text("group", order.group),
			remoting.Int("timestamp", order.time), remoting.Text("isForce", "true")))
	}
}
