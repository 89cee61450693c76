package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Lookups is the Workload of pipelined lookups by key, each for a random message of the backlog.
func Lookups(ctx context.Context, topic *Topic) (Load, error) {
	var keys []string
	err := topic.visitBacklog(ctx, func(m *message.Message) { keys = append(keys, strings.Clone(m.Properties.Get(message.PropertyKeys))) })
	return Load{Run: topic.pipelined(func(int) script {
		return &seeker{keys: keys, request: remoting.NewRequest(protocol.FindByKey, nil,
			remoting.Text("key", ""), remoting.Text("topic", topic.Topic), remoting.Int("maxNum", messagesPerPull),
			remoting.Int("beginTimestamp", 0), remoting.Int("endTimestamp", int64(math.MaxInt64)),
		)}
	})}, err
}

// seeker is the script that looks up keys, and checks that each is found.
type seeker struct {
	keys    []string
	request *remoting.Command // with the key first
	message message.Message
}

func (s *seeker) begin(time.Time) *remoting.Command {
	s.request.Fields[0].Value = s.keys[rand.IntN(len(s.keys))]
	return s.request
}

func (s *seeker) advance(reply *remoting.Command) (_ *remoting.Command, messages int, err error) {
	key := s.request.Fields[0].Value
	for rest := reply.Body; len(rest) > 0; { // RocketMQ's reply may have others too.
		if rest, err = s.message.Decode(rest); err != nil || s.message.Properties.Get(message.PropertyKeys) == key {
			return nil, 1, err
		}
	}
	return nil, 0, fmt.Errorf("the key %s was not found: code %d, %q", key, reply.Code, reply.Remark)
}
