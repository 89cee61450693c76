package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Pops is the Workload of pops whose messages are acknowledged one by one, as the Java client does it. Each lane
// has one queue of a group to itself, and goes on with a new group at the end of the backlog.
// The groups stay on the broker, and retention waits for them.
func Pops(ctx context.Context, topic *Topic) (Load, error) {
	backlog, err := topic.Backlog(ctx)
	run := rand.Uint32()
	return Load{Run: topic.pipelined(func(lane int) script {
		queue := lane % topic.Queues
		return &popper{topic: topic, queue: queue, end: backlog[queue].End, groups: fmt.Sprintf("%s-%x-%d-", clientGroup, run, lane/topic.Queues)}
	})}, err
}

// popper is the script that pops one queue and checks that no message is missing or repeated.
type popper struct {
	topic  *Topic
	queue  int
	end    int64
	groups string // what the names of its groups begin with
	passes int

	pop, ack *remoting.Command
	handle   string // of the last pop, without a message's offset
	// Of the last pop's offsets, from first up to next, those before acked have been acknowledged.
	first, acked, next int64
}

// The places of the fields that differ from one acknowledgement to the next.
const (
	ackOffsetField = iota
	ackHandleField
)

func (p *popper) begin(time.Time) *remoting.Command {
	if p.pop == nil || p.next >= p.end {
		p.passes++
		where := remoting.Fields{
			remoting.Text("consumerGroup", p.groups+strconv.Itoa(p.passes)), remoting.Text("topic", p.topic.Topic), remoting.Int("queueId", p.queue),
		}
		p.ack = remoting.NewRequest(protocol.Ack, nil, append(remoting.Fields{ackOffsetField: {Key: "offset"}, ackHandleField: {Key: "extraInfo"}}, where...)...)
		p.pop = remoting.NewRequest(protocol.Pop, nil, append(where,
			remoting.Int("maxMsgNums", messagesPerPull), remoting.Int("invisibleTime", 5*time.Minute.Milliseconds()), remoting.Int("initMode", 0),
			remoting.Int("pollTime", 0), remoting.Int("bornTime", time.Now().Add(time.Hour).UnixMilli()), // RocketMQ refuses a pop that looks old.
		)...)
		p.next = -1
	}
	p.handle = ""
	return p.pop
}

func (p *popper) advance(reply *remoting.Command) (*remoting.Command, int, error) {
	err := protocol.Refusal(reply)
	if err == nil && p.handle == "" {
		err = p.read(reply)
	}
	if err != nil || p.acked == p.next {
		return nil, int(p.next - p.first), err
	}
	offset := strconv.FormatInt(p.acked, 10)
	p.ack.Fields[ackOffsetField].Value, p.ack.Fields[ackHandleField].Value = offset, p.handle+offset
	p.acked++
	return p.ack, 0, nil
}

func (p *popper) read(reply *remoting.Command) (err error) {
	var m message.Message
	p.first = p.next
	for rest := reply.Body; len(rest) > 0; p.next++ {
		if rest, err = m.Decode(rest); err != nil {
			return err
		}
		if p.next < 0 {
			p.first, p.next = m.QueueOffset, m.QueueOffset
		}
		if int(m.QueueID) != p.queue || m.QueueOffset != p.next {
			return fmt.Errorf("offset %d of queue %d came in place of offset %d of queue %d", m.QueueOffset, m.QueueID, p.next, p.queue)
		}
	}
	header := protocol.ReadHeader(reply)
	p.acked, p.handle = p.first, fmt.Sprintf("%d %s %s %s 0 %s %d ",
		p.first, header.Text("popTime"), header.Text("invisibleTime"), header.Text("reviveQid"), p.topic.brokerName, p.queue)
	return header.Err()
}
