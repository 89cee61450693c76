package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// clientGroup is the producer and consumer group of the pipelined loads.
const clientGroup = "escrowmq-bench"

// Sends is the Workload of pipelined sends, one message to a request.
func Sends(ctx context.Context, topic *Topic) (Load, error) {
	source := newSource(topic, 0, "")
	return topic.Sending(ctx, topic.pipelined(func(int) script { return source.newSender() }))
}

// source numbers the messages of one load and holds what they have in common.
type source struct {
	next       atomic.Uint64
	topics     []string
	queueIDs   []string
	keyPrefix  string
	idPrefix   string             // the first half of every id, which tells this run from others
	properties message.Properties // those that are the same in every message
	template   *remoting.Command
}

// The places of the fields that differ from one send to the next.
const (
	sendQueueField = iota
	sendBornField
	sendPropertiesField
	sendTopicField
	sendBatchField
)

func newSource(topic *Topic, flags message.SysFlag, properties message.Properties) *source {
	s := &source{topics: topic.names(), keyPrefix: topic.KeyPrefix, idPrefix: fmt.Sprintf("%016X", rand.Uint64()), properties: properties}
	for queue := range topic.Queues {
		s.queueIDs = append(s.queueIDs, strconv.Itoa(queue))
	}
	s.template = remoting.NewRequest(protocol.Send, topic.NewBody(), remoting.Fields{
		sendQueueField:      {Key: "queueId"},
		sendBornField:       {Key: "bornTimestamp"},
		sendPropertiesField: {Key: "properties"},
		sendTopicField:      remoting.Text("topic", topic.Topic),
		sendBatchField:      remoting.Text("batch", "false"),
		remoting.Text("producerGroup", clientGroup),
		remoting.Text("defaultTopic", protocol.AutoCreateTopic),
		remoting.Int("defaultTopicQueueNums", 4),
		remoting.Int("sysFlag", flags),
		remoting.Int("flag", 0),
		remoting.Int("reconsumeTimes", 0),
		remoting.Int("maxReconsumeTimes", 0),
		remoting.Text("unitMode", "false"),
	}...)
	return s
}

// sender is the script that sends one message after another, to the queues in turn.
type sender struct {
	*source
	request remoting.Command
	scratch []byte
	id      string // of the message in flight
}

func (s *source) newSender() *sender {
	request := *s.template
	request.Fields = slices.Clone(request.Fields)
	return &sender{source: s, request: request}
}

func (s *sender) begin(now time.Time) *remoting.Command {
	sample := Sample(s.next.Add(1) - 1)
	queues := Sample(len(s.queueIDs))
	s.request.Fields[sendTopicField].Value = s.topics[sample/queues%Sample(len(s.topics))]
	return s.compose(sample, int(sample%queues), now)
}

// compose fills in the request with one allocation: all that varies is cut from a single string.
func (s *sender) compose(sample Sample, queue int, now time.Time) *remoting.Command {
	b := strconv.AppendInt(s.scratch[:0], now.UnixMilli(), 10)
	bornEnd := len(b)
	b = append(b, s.properties...)
	b = append(append(b, message.PropertyTag+"\x01"...), sample.Tag()...)
	b = sample.AppendKey(append(append(b, "\x02"+message.PropertyKeys+"\x01"...), s.keyPrefix...))
	b = append(append(b, "\x02"+SampleProperty+"\x01"...), sample.Property()...)
	b = append(b, "\x02"+message.PropertyID+"\x01"...)
	idStart := len(b)
	b = append(b, s.idPrefix...)
	for shift := 60; shift >= 0; shift -= 4 {
		b = append(b, "0123456789ABCDEF"[sample>>shift&0xF])
	}
	idEnd := len(b)
	b = append(b, '\x02')
	s.scratch = b

	text := string(b)
	s.id = text[idStart:idEnd]
	s.request.Fields[sendQueueField].Value = s.queueIDs[queue]
	s.request.Fields[sendBornField].Value = text[:bornEnd]
	s.request.Fields[sendPropertiesField].Value = text[bornEnd:]
	return &s.request
}

func (s *sender) advance(reply *remoting.Command) (*remoting.Command, int, error) {
	return nil, 1, protocol.Refusal(reply)
}
