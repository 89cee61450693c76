package broker

import (
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// maxPullWait stays under the 30 s after which stock clients give up on a pull.
const maxPullWait = 25 * time.Second

// pull is a request for messages. It belongs to its session's worker or, while it waits, to heldPulls.
type pull struct {
	from       *session.Session
	to         remoting.Responder
	queue      topic.Queue
	group      string
	own        *protocol.Subscription // if it brought its own filter
	maxRecords int
	maxBytes   int
	deadline   time.Time // of its wait for messages

	asked, next int64 // the offset that it named, and how far it has got
	waited      bool
	serve       func()
	timer       *time.Timer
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
	if q.exists() && q.topic.Perm&protocol.PermRead == 0 {
		return protocol.Errorf(protocol.NoPermission, "the topic %s is not readable on %s", q.name.Topic, b.config.Name)
	}
	if flags&protocol.PullCommitsOffset != 0 {
		if err := b.setOffset(group, q, commitOffset); err != nil {
			return err
		}
	}

	p := &pull{
		from: r.from, to: r.to, queue: q.name, group: group, asked: offset, next: offset,
		maxRecords: atMost(int(maxRecords), b.config.MaxPullRecords), maxBytes: atMost(int(maxBytes), b.config.MaxPullBytes),
	}
	if flags&protocol.PullHasFilter != 0 {
		p.own = &inPull
	} else {
		b.promptStranger(r.from, group)
	}
	if flags&protocol.PullMayWait != 0 {
		p.deadline = time.Now().Add(time.Duration(min(waitMillis, maxPullWait.Milliseconds())) * time.Millisecond)
	}
	p.serve = func() {
		if err := b.servePull(p); err != nil {
			protocol.Refuse(p.to, err)
		}
	}
	r.from.Later(p.serve)
	return nil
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
	q, err := b.findQueue(p.queue)
	if err != nil {
		return err
	}
	if p.next < q.oldest || p.next > q.end && b.isMaster { // Anybody else may just be behind.
		p.next = min(max(p.next, q.oldest), q.end)
		p.reply(protocol.OffsetMoved, q, nil)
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
	if selector.failures > 0 {
		b.countFilterErrors(p, selector.failures, selector.lastFailure)
	}
	// The puller must not get past a message that was set aside until that is stored.
	if len(reader.setAside) > 0 {
		if err := failureOf(b.replica.Await(reader.setAside, replica.Prompt)); err != nil {
			return unwritten(err)
		}
	}
	records := reader.wire
	progressed := p.next > p.asked
	switch {
	case len(records) > 0: // If there was an error too, the next pull meets it first.
		p.reply(protocol.Success, q, records)
	case err != nil:
		b.log.Error("cannot serve a pull", "topic", q.name.Topic, "queue", q.name.ID, "offset", p.next, "error", err)
		return err
	// A pull that has waited goes on waiting while only unwanted messages come,
	// rather than making a round trip for each.
	case p.next >= q.end && (p.waited || !progressed) && time.Now().Before(p.deadline):
		return b.hold(p, q)
	case progressed:
		p.reply(protocol.PullAgain, q, nil)
	default:
		p.reply(protocol.NothingToPull, q, nil)
	}
	return nil
}

func (b *Broker) hold(p *pull, q queue) error {
	p.waited = true
	if err := b.held.add(p); err != nil {
		return err
	}
	// A message may have come since the queue was read, too early to wake this pull.
	if latest, _ := b.findQueue(q.name); latest.end != q.end {
		b.held.wake(q.name)
	}
	return nil
}

// reply sends all four fields whatever the code: the Go client takes a missing one for 0, and rewinds.
func (p *pull) reply(code int32, q queue, records []byte) {
	p.to.Reply(code, "", records,
		remoting.Int("nextBeginOffset", p.next),
		remoting.Int("minOffset", q.oldest),
		remoting.Int("maxOffset", q.end),
		remoting.Int("suggestWhichBrokerId", protocol.MasterID),
	)
}
