package bench

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// messagesPerPull is what stock consumers ask for.
const messagesPerPull = 32

// Pulls is the Workload of pipelined pulls. Each lane reads one queue's backlog round and
// round, and the lanes of a queue start evenly apart, so that the whole backlog is in use.
func Pulls(ctx context.Context, topic *Topic) (Load, error) {
	backlog, err := topic.Backlog(ctx)
	if err != nil {
		return Load{}, err
	}
	return topic.pulling(topic.everything(), backlog, make([]matches, topic.Queues)), nil
}

func (t *Topic) everything() protocol.Subscription {
	return protocol.Subscription{Topic: t.Topic, Type: protocol.ExpressionTag, Expression: "*"}
}

// pulling returns the load that reads a backlog with a subscription, and expects each queue's matches.
func (t *Topic) pulling(subscription protocol.Subscription, backlog []Span, expected []matches) Load {
	return Load{Run: t.pipelined(func(lane int) script {
		queue := lane % t.Queues
		span := backlog[queue]
		p := newPuller(subscription, queue, span, 0)
		p.matches, p.offset = expected[queue], span.First+span.Len()*int64(lane)/int64(t.InFlight)
		return p
	})}
}

// pullOffsetField is the place of the field that differs from one pull to the next.
const pullOffsetField = 0

func newPull(subscription protocol.Subscription, queue int, wait time.Duration) *remoting.Command {
	flags := protocol.PullHasFilter
	if wait > 0 {
		flags |= protocol.PullMayWait
	}
	return remoting.NewRequest(protocol.Pull, nil, remoting.Fields{
		pullOffsetField: {Key: "queueOffset"},
		remoting.Text("consumerGroup", clientGroup),
		remoting.Text("topic", subscription.Topic),
		remoting.Int("queueId", queue),
		remoting.Int("maxMsgNums", messagesPerPull),
		remoting.Int("sysFlag", flags),
		remoting.Int("commitOffset", 0),
		remoting.Int("suspendTimeoutMillis", wait.Milliseconds()),
		remoting.Text("subscription", subscription.Expression),
		remoting.Text("expressionType", subscription.Type),
		remoting.Int("subVersion", 0),
	}...)
}

// puller is the script that reads one queue and checks that no message is missing, repeated or unwanted.
type puller struct {
	request *remoting.Command
	queue   int32
	span    Span
	mayWait bool
	offset  int64                        // from which to go on
	matches matches                      // what the subscription picks of span
	visit   func(*message.Message) error // if set, is given each message
	message message.Message              // kept here, or visit would cost an allocation a pull
}

// newPuller returns a puller at the start of span, whose pulls the broker may hold for wait.
func newPuller(subscription protocol.Subscription, queue int, span Span, wait time.Duration) *puller {
	return &puller{request: newPull(subscription, queue, wait), queue: int32(queue), span: span, mayWait: wait > 0, offset: span.First}
}

func (p *puller) begin(time.Time) *remoting.Command {
	if p.offset >= p.span.End {
		p.offset = p.span.First
	}
	p.request.Fields[pullOffsetField].Value = strconv.FormatInt(p.offset, 10)
	return p.request
}

func (p *puller) advance(reply *remoting.Command) (*remoting.Command, int, error) {
	from := p.offset
	messages, err := p.read(reply)
	if err != nil {
		return nil, 0, fmt.Errorf("pull of queue %d from offset %d: %w", p.queue, from, err)
	}
	return nil, messages, nil
}

// readOnce reads to the end of the span, one pull at a time.
func (p *puller) readOnce(ctx context.Context, conn *remoting.Conn) error {
	for p.offset < p.span.End {
		reply, err := exchange(ctx, conn, p.begin(time.Time{}))
		if err == nil && reply.Code != Busy {
			_, _, err = p.advance(reply)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *puller) read(reply *remoting.Command) (messages int, err error) {
	mayBeEmpty := reply.Code == protocol.PullAgain || reply.Code == protocol.NothingToPull && p.mayWait
	if err := protocol.Refusal(reply); err != nil && !mayBeEmpty {
		return 0, err
	}
	for m, rest := &p.message, reply.Body; len(rest) > 0; messages++ {
		if rest, err = m.Decode(rest); err != nil {
			return 0, err
		}
		if want := p.nextMatch(); m.QueueID != p.queue || m.QueueOffset != want {
			return 0, fmt.Errorf("offset %d of queue %d came in place of offset %d", m.QueueOffset, m.QueueID, want)
		}
		if p.offset = m.QueueOffset + 1; p.visit != nil {
			if err := p.visit(m); err != nil {
				return 0, err
			}
		}
	}
	header := protocol.ReadHeader(reply)
	next := header.Int64("nextBeginOffset")
	if header.Err() == nil && (next < p.offset || next > p.nextMatch()) {
		return 0, fmt.Errorf("the next message is at offset %d, but the broker says to go on from %d", p.nextMatch(), next)
	}
	p.offset = next
	return messages, header.Err()
}

// nextMatch returns the offset of the message that must come next, or the end of the span.
func (p *puller) nextMatch() int64 {
	offset := p.offset
	for p.matches != nil && offset < p.span.End && !p.matches[offset-p.span.First] {
		offset++
	}
	return offset
}
