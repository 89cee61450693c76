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
	everything := protocol.Subscription{Topic: topic.Topic, Type: protocol.ExpressionTag, Expression: "*"}
	return Load{Run: topic.pipelined(func(lane int) script {
		queue := lane % topic.Queues
		span := backlog[queue]
		return &puller{
			request: newPull(everything, queue), queue: int32(queue), span: span,
			offset: span.First + span.Len()*int64(lane)/int64(topic.InFlight),
		}
	})}, nil
}

// pullOffsetField is the place of the field that differs from one pull to the next.
const pullOffsetField = 0

func newPull(subscription protocol.Subscription, queue int) *remoting.Command {
	return remoting.NewRequest(protocol.Pull, nil, remoting.Fields{
		pullOffsetField: {Key: "queueOffset"},
		remoting.Text("consumerGroup", clientGroup),
		remoting.Text("topic", subscription.Topic),
		remoting.Int("queueId", queue),
		remoting.Int("maxMsgNums", messagesPerPull),
		remoting.Int("sysFlag", protocol.PullHasFilter),
		remoting.Int("commitOffset", 0),
		remoting.Int("suspendTimeoutMillis", 0),
		remoting.Text("subscription", subscription.Expression),
		remoting.Text("expressionType", subscription.Type),
		remoting.Int("subVersion", 0),
	}...)
}

// puller is the script that reads one queue and checks that no message is missing or repeated.
type puller struct {
	request *remoting.Command
	queue   int32
	span    Span
	offset  int64 // of the next message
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
	if err := p.read(reply); err != nil {
		return nil, 0, fmt.Errorf("pull of queue %d from offset %d: %w", p.queue, from, err)
	}
	return nil, int(p.offset - from), nil
}

func (p *puller) read(reply *remoting.Command) (err error) {
	if err := protocol.Refusal(reply); err != nil {
		return err
	}
	var m message.Message
	for rest, more := reply.Body, true; more; more = len(rest) > 0 {
		if rest, err = m.Decode(rest); err != nil {
			return err
		}
		if m.QueueID != p.queue || m.QueueOffset != p.offset {
			return fmt.Errorf("offset %d of queue %d came in place of offset %d", m.QueueOffset, m.QueueID, p.offset)
		}
		p.offset++
	}
	header := protocol.ReadHeader(reply)
	if next := header.Int64("nextBeginOffset"); header.Err() == nil && next != p.offset {
		return fmt.Errorf("the messages end before offset %d, but the broker says to go on from %d", p.offset, next)
	}
	return header.Err()
}
