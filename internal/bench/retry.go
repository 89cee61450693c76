package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Retries is the Workload of pipelined send-backs, each to be retried at the first delay level.
// When a group has failed on the whole backlog, a new one starts over.
func Retries(ctx context.Context, topic *Topic) (Load, error) {
	f := &failures{topic: topic.Topic, groupPrefix: "retries-" + rand.Text()[:8] + "-"}
	err := topic.visitBacklog(ctx, func(m *message.Message) { f.positions = append(f.positions, m.Position) })
	return Load{
		Run: topic.pipelined(func(int) script { return f }),
		Verify: func(ctx context.Context, counted int64) error {
			var retryTopics []string
			for n := int64(0); n < counted; n += int64(len(f.positions)) {
				retryTopics = append(retryTopics, protocol.RetryPrefix+f.groupOf(n))
			}
			return topic.awaitCount(ctx, func(ctx context.Context) (int64, error) { return topic.lengthOf(ctx, retryTopics, 1) }, 0, counted)
		},
	}, err
}

// failures is the script that sends back one message after another. All lanes share it.
type failures struct {
	topic, groupPrefix string
	positions          []int64
	next               atomic.Int64
}

func (f *failures) groupOf(n int64) string {
	return fmt.Sprint(f.groupPrefix, n/int64(len(f.positions)))
}

func (f *failures) begin(time.Time) *remoting.Command {
	n := f.next.Add(1) - 1
	return remoting.NewRequest(protocol.SendBack, nil,
		remoting.Text("group", f.groupOf(n)), remoting.Int("offset", f.positions[n%int64(len(f.positions))]), remoting.Int("delayLevel", 1),
		remoting.Text("originTopic", f.topic), remoting.Int("maxReconsumeTimes", 16), remoting.Text("unitMode", "false"))
}

func (*failures) advance(reply *remoting.Command) (*remoting.Command, int, error) {
	return nil, 1, protocol.Refusal(reply)
}
