package broker

import (
	"cmp"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// orderlyReviveQueue is the value of "reviveQid" by which clients know the handle of an ordered pop.
const orderlyReviveQueue = 999

// maxBatchPopBytes is the most that the SDK gets at once, beyond the first message.
const maxBatchPopBytes = 1 << 20

// pop is a pull that leaves the offset to the broker, and perhaps the queue. Each of its messages
// stays invisible to the group until it is acknowledged or its time is up. Package pop has the rules.
type pop struct {
	pull
	invisibleMillis int64
	asksForOrder    bool
	fromLast        bool // where a new group starts
	isJava          bool
	maxRetries      int32 // negative if it did not say
	wasMember       bool
	askedAt         time.Time // only for the SDK, which is told how long it was held and so knows when its time is up
	held            time.Duration
}

// pop answers with messages of one queue, once it is logged that they are out, and may wait for some.
func (b *Broker) pop(r request) error {
	header := protocol.ReadHeader(r.Command)
	name := topic.Queue{Topic: header.Text("topic"), ID: max(header.Int32Or("queueId", protocol.AnyQueue), protocol.AnyQueue)}
	p := &pop{
		pull: pull{
			from: r.from, account: r.account, to: r.to, queue: name, group: header.Text("consumerGroup"),
			own: &protocol.Subscription{
				Topic: name.Topic, Type: header.OptionalText("expType"), Expression: cmp.Or(header.OptionalText("exp"), "*"),
			},
			maxRecords: atMost(int(header.Int32Or("maxMsgNums", 0)), b.config.MaxPullRecords), maxBytes: b.config.MaxPullBytes,
			deadline: b.deadlineAfter(header.Int64Or("pollTime", 0)),
		},
		invisibleMillis: header.Int64Or("invisibleTime", time.Minute.Milliseconds()),
		asksForOrder:    header.Bool("order"), fromLast: header.Int32Or("initMode", 0) != 0, isJava: r.Language == remoting.Java,
		maxRetries: header.Int32Or("maxRetries", -1),
	}
	if batch := header.Int32Or("batch", 0); batch > 0 {
		p.askedAt = time.Now()
		p.maxRecords, p.maxBytes = min(int(batch), protocol.MaxPopped), max(p.maxBytes, maxBatchPopBytes)
	}
	p.wasMember = b.sessions.Group(p.group).Member(p.from) != nil
	if err := cmp.Or(header.Err(), protocol.CheckConsumerGroup(p.group), checkInvisible(p.invisibleMillis, 1)); err != nil {
		return err
	}
	return b.startPull(r.caller, &p.pull, func() error { return b.servePop(p) })
}

func checkInvisible(millis, least int64) error {
	if millis < least || millis > protocol.MaxDelay.Milliseconds() {
		return protocol.Errorf(protocol.BadParameter, "invisibleTime is %d, but must be from %d ms to a year", millis, least)
	}
	return nil
}

// servePop answers p, or holds it until there may be something to take.
func (b *Broker) servePop(p *pop) error {
	wakes := b.held.wakes(p.queue)
	p.held = time.Since(p.askedAt)
	q, err := b.findQueue(topic.Queue{Topic: p.queue.Topic, ID: max(0, p.queue.ID)})
	if err != nil {
		return err
	}
	settings, err := b.admitReader(&p.pull, q)
	if err != nil {
		return err
	}
	// What is taken for a consumer that has left, or that cannot be answered, would stay invisible for nothing.
	selector, err := b.selectorFor(&p.pull)
	hasLeft := p.wasMember && selector.member == nil
	if err != nil {
		return err
	}
	// A pop moves the whole group on, and only a member's can hand the others what they want.
	differs := func(w session.Wish) bool { return w.Err == nil && w.Expression != p.own.Expression }
	if selector.member == nil && !hasLeft && slices.ContainsFunc(b.sessions.Group(p.group).WishesFor(p.queue.Topic), differs) {
		b.promptStranger(p.from, p.group)
		return errUnknownMember(&p.pull)
	}
	var lapsesAt int64
	if q.exists() && !hasLeft && !b.stopping.Load() {
		taker := taker{Broker: b, p: p, selector: &selector, settings: settings}
		var taken bool
		if taken, lapsesAt, err = taker.takeFrom(q.topic); taken || err != nil {
			return err
		}
	}
	if hasLeft || !time.Now().Before(p.deadline) {
		p.reply(protocol.NothingToPop, &record.Pop{}, 0, nil)
		return nil
	}
	wait := time.Until(p.deadline)
	if lapsesAt != 0 {
		wait = min(wait, time.UnixMilli(lapsesAt).Sub(b.now()))
	}
	return b.held.add(&p.pull, wait, wakes)
}

// reply leaves out the fields that list offsets, so that clients make each handle from its message.
func (p *pop) reply(code int32, taken *record.Pop, rest int64, records []byte) {
	reviveQueue := 0
	if taken.InOrder {
		reviveQueue = orderlyReviveQueue
	}
	fields := append(handleFields(taken.At, taken.Until, reviveQueue), remoting.Int("restNum", rest))
	if !p.askedAt.IsZero() {
		fields = append(fields, remoting.Int("heldMillis", p.held.Milliseconds()))
	}
	p.finish().Reply(code, "", records, fields...)
}

func handleFields(at, until int64, reviveQueue int) []remoting.Field {
	return append(make([]remoting.Field, 0, 5), remoting.Int("popTime", at), remoting.Int("invisibleTime", until-at), remoting.Int("reviveQid", reviveQueue))
}
