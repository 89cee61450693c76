package broker

import (
	"cmp"
	"errors"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
)

const (
	// maxPullWait stays under the 30 s after which stock clients give up on a pull.
	maxPullWait = 25 * time.Second
	// redirectedRest is a little longer than stock clients leave a queue alone after OffsetMoved.
	redirectedRest = 10500 * time.Millisecond
)

// pull is a request for messages. It belongs to its session's worker or, while it waits, to heldPulls.
type pull struct {
	from       *session.Session
	account    *auth.Account
	to         remoting.Responder
	queue      topic.Queue
	group      string
	own        *protocol.Subscription // if it brought its own filter
	maxRecords int
	maxBytes   int
	deadline   time.Time // of its wait for messages

	asked, next int64 // the offset that it named, and how far it has got
	waited      bool
	read        session.Read
	serve       func()
	timer       *time.Timer
	slot        int // among those that are held on its queue
}

// pull answers with the next messages of a queue that pass a filter, and may wait for some.
func (b *Broker) pull(r request) error {
	header := protocol.ReadHeader(r.Command)
	var (
		group, flags = header.Text("consumerGroup"), header.Int32Or("sysFlag", 0)
		offset       = header.Int64("queueOffset")
		commitOffset = header.Int64Or("commitOffset", -1)
		maxRecords   = header.Int32Or("maxMsgNums", 0)
		maxBytes     = header.Int32Or("maxMsgBytes", 0)
		waitMillis   = header.Int64Or("suspendTimeoutMillis", 0)
		inPull       = protocol.Subscription{
			Topic: header.Text("topic"), Type: header.OptionalText("expressionType"), Expression: header.OptionalText("subscription"),
		}
	)
	q, err := b.queueIn(&header)
	if err != nil {
		return err
	}
	if flags&protocol.PullCommitsOffset != 0 && !header.Bool(protocol.RepeatedField) {
		if err := b.setOffset(group, q, commitOffset, false); err != nil {
			return err
		}
	}

	p := &pull{
		from: r.from, account: r.account, to: r.to, queue: q.name, group: group, asked: offset, next: offset,
		maxRecords: atMost(int(maxRecords), b.config.MaxPullRecords), maxBytes: atMost(int(maxBytes), b.config.MaxPullBytes),
	}
	if flags&protocol.PullHasFilter != 0 {
		p.own = &inPull
	} else {
		b.promptStranger(r.from, group)
	}
	if flags&protocol.PullMayWait != 0 {
		p.deadline = b.deadlineAfter(waitMillis)
	}
	return b.startPull(r.caller, p, func() error { return b.servePull(p) })
}

func (b *Broker) deadlineAfter(waitMillis int64) time.Time {
	longest := cmp.Or(b.hooks.MaxPullWait, maxPullWait)
	return time.Now().Add(time.Duration(max(0, min(waitMillis, longest.Milliseconds()))) * time.Millisecond)
}

// startPull has p's session's worker serve it, now and whenever it is woken.
func (b *Broker) startPull(c caller, p *pull, serve func() error) (err error) {
	if p.read, err = b.beginRead(c); err != nil {
		return err
	}
	p.serve = func() {
		if err := serve(); err != nil {
			protocol.Refuse(p.finish(), err)
		}
	}
	p.from.Later(p.serve)
	return nil
}

// finish returns the way to give p its one answer.
func (p *pull) finish() remoting.Responder {
	p.read.End()
	return p.to
}

// admitReader returns the settings of a group that may read a queue. Its account may have lost the right while it waited.
func (b *Broker) admitReader(p *pull, q queue) (protocol.GroupSettings, error) {
	settings, known := b.state.GroupSettings(p.group)
	switch err := checkReader(p.account, p.group, q.name.Topic); {
	case err != nil:
		return settings, err
	case q.exists() && q.topic.Perm&protocol.PermRead == 0:
		return settings, protocol.Errorf(protocol.NoPermission, "the topic %s is not readable on %s", q.name.Topic, b.config.Name)
	case settings.Paused:
		return settings, protocol.Errorf(protocol.NoPermission, "the group %s is paused on %s", p.group, b.config.Name)
	case !known:
		return settings, b.admitGroup(p.group)
	default:
		return settings, nil
	}
}

// atMost caps what a client asks for. One that names no amount gets the limit.
func atMost(asked, limit int) int {
	if asked <= 0 {
		return limit
	}
	return min(asked, limit)
}

// servePull answers p, or holds it until there is something new to look at.
func (b *Broker) servePull(p *pull) error {
	wakes := b.held.wakes(p.queue)
	q, err := b.findQueue(p.queue)
	if err == nil {
		_, err = b.admitReader(p, q)
	}
	if err != nil {
		return err
	}
	fence, from, mustMove := b.offsets.follow(p.group, q, p.next)
	if from = max(from, q.oldest); b.isMaster { // Anybody else may just be behind.
		from = min(from, q.end)
	}
	if mustMove || from != p.next {
		b.redirect(p, q, from)
		return nil
	}

	// Made each time, since heartbeats may have changed the group while the pull was held.
	selector, err := b.selectorFor(p)
	if err != nil {
		return err
	}
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	err = b.collect(reader, p, q, &selector)
	if err := b.storeSetAside(reader, p, &selector); err != nil {
		return err
	}
	b.offsets.served(fence, p.next)
	records := reader.wire
	progressed := p.next > p.asked
	switch {
	case len(records) > 0: // If there was an error too, the next pull meets it first.
		b.rates.add(groupTopic{p.group, q.name.Topic}, len(reader.delivered), len(records))
		p.reply(protocol.Success, q, records)
	case errors.Is(err, remoting.ErrClosed):
		return err
	case err != nil:
		b.log.Error("cannot serve a pull", "topic", q.name.Topic, "queue", q.name.ID, "offset", p.next, "error", err)
		return err
	// A pull that has waited goes on waiting while only unwanted messages come,
	// rather than making a round trip for each.
	case p.next >= q.end && (p.waited || !progressed) && time.Now().Before(p.deadline):
		p.waited = true
		return b.held.add(p, time.Until(p.deadline), wakes)
	case progressed:
		p.reply(protocol.PullAgain, q, nil)
	default:
		p.reply(protocol.NothingToPull, q, nil)
	}
	return nil
}

// redirect sends a puller to another offset. Stock push consumers, other than Java's from 5.0 on,
// then rest, and take the queue up again only at their next rebalance, which could be 20 s away.
func (b *Broker) redirect(p *pull, q queue, offset int64) {
	p.next = offset
	p.reply(protocol.OffsetMoved, q, nil)
	if b.sessions.Group(p.group).Member(p.from) != nil {
		time.AfterFunc(redirectedRest, func() { notifyMembersChanged(p.from, p.group) })
	}
}

// reply sends all four fields whatever the code: the Go client takes a missing one for 0, and rewinds.
func (p *pull) reply(code int32, q queue, records []byte) {
	p.finish().Reply(code, "", records,
		remoting.Int("nextBeginOffset", p.next),
		remoting.Int("minOffset", q.oldest),
		remoting.Int("maxOffset", q.end),
		remoting.Int("suggestWhichBrokerId", protocol.MasterID),
	)
}
