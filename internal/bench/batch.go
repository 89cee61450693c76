package bench

import (
	"context"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	maxPerBatch   = 32
	maxBatchBytes = 3 << 20
)

// Batches is Sends with up to 32 messages to a request.
func Batches(ctx context.Context, topic *Topic) (Load, error) {
	source, count := newSource(topic, 0, ""), max(1, min(maxPerBatch, maxBatchBytes/topic.BodyBytes))
	return topic.Sending(ctx, topic.pipelined(func(lane int) script {
		b := &batcher{entries: source.newSender(), envelope: source.newSender(), count: count, queue: lane}
		b.envelope.request.Body, b.envelope.request.Fields[sendBatchField].Value = nil, "true"
		return b
	}))
}

// batcher is the script that sends one batch after another, to the queues in turn.
type batcher struct {
	entries, envelope *sender
	count, queue      int
}

func (b *batcher) begin(now time.Time) *remoting.Command {
	b.queue = (b.queue + 1) % len(b.entries.queueIDs)
	request := b.envelope.compose(0, b.queue, now)
	request.Fields[sendPropertiesField].Value, request.Body = "", request.Body[:0]
	for range b.count {
		single := b.entries.begin(now)
		entry := message.BatchEntry{Body: single.Body, Properties: message.Properties(single.Fields[sendPropertiesField].Value)}
		request.Body = entry.Append(request.Body)
	}
	return request
}

func (b *batcher) advance(reply *remoting.Command) (*remoting.Command, int, error) {
	return nil, b.count, protocol.Refusal(reply)
}
