package migrate

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const pullBatch = 32

// link is a connection to a broker, of RocketMQ or of EscrowMQ.
type link struct{ conn *remoting.Conn }

// withLink fails with an *admin.BrokerError.
func withLink(ctx context.Context, cluster *admin.Client, name, address string, do func(link) error) error {
	dialling, cancel := context.WithTimeout(ctx, admin.DefaultTimeout)
	defer cancel()
	config := cluster.Config()
	conn, err := config.Credentials.Dialer(config.TLS).Dial(dialling, address)
	if err == nil {
		defer conn.Close()
		err = do(link{conn})
	}
	if err != nil {
		return &admin.BrokerError{Broker: name, Address: address, Err: err}
	}
	return nil
}

func (l link) call(ctx context.Context, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, admin.DefaultTimeout)
	defer cancel()
	reply, err := l.conn.Call(ctx, request)
	if err == nil {
		err = protocol.Refusal(reply)
	}
	if err != nil {
		return nil, fmt.Errorf("request %d: %w", request.Code, err)
	}
	return reply, nil
}

// ask reads the reply's body into answer, unless that is nil.
func (l link) ask(ctx context.Context, code int32, answer any, fields ...remoting.Field) error {
	reply, err := l.call(ctx, remoting.NewRequest(code, nil, fields...))
	if err != nil || answer == nil {
		return err
	}
	return protocol.DecodeLooseBody(reply, answer)
}

func (l link) tell(ctx context.Context, code int32, body any) error {
	_, err := l.call(ctx, remoting.NewRequest(code, protocol.EncodeBody(body)))
	return err
}

// queue is a queue, and the offsets of the messages that it has.
type queue struct {
	topic       string
	id          int32
	oldest, end int64
}

// countFrom returns how many messages it has from an offset on.
func (q queue) countFrom(offset int64) int64 { return max(0, q.end-max(offset, q.oldest)) }

func (q queue) fields(more ...remoting.Field) []remoting.Field {
	return append(more, remoting.Text("topic", q.topic), remoting.Int("queueId", q.id))
}

func (l link) queuesOf(ctx context.Context, topic string) (queues []queue, err error) {
	var stats struct {
		Table map[string]protocol.QueueStats `json:"offsetTable"`
	}
	if err := l.ask(ctx, protocol.TopicStats, &stats, remoting.Text("topic", topic)); err != nil {
		return nil, err
	}
	for key, s := range stats.Table {
		var ref protocol.QueueRef
		if err := json.Unmarshal([]byte(key), &ref); err != nil {
			return nil, fmt.Errorf("a queue of %s: %w", topic, err)
		}
		queues = append(queues, queue{topic, ref.ID, s.Oldest, s.End})
	}
	if len(queues) == 0 {
		return nil, fmt.Errorf("it lists no queue of %s", topic)
	}
	return queues, nil
}

// queue finds one that its topic's settings need not cover.
func (l link) queue(ctx context.Context, topic string, id int32) (queue, error) {
	q := queue{topic: topic, id: id}
	for code, offset := range map[int32]*int64{protocol.MinOffset: &q.oldest, protocol.MaxOffset: &q.end} {
		reply, err := l.call(ctx, remoting.NewRequest(code, nil, q.fields()...))
		if err != nil {
			return q, err
		}
		header := protocol.ReadHeader(reply)
		if *offset = max(0, header.Int64("offset")); header.Err() != nil {
			return q, header.Err()
		}
	}
	return q, nil
}

// read visits a queue's messages from an offset to its end, as mqadmin would read them.
func (l link) read(ctx context.Context, q queue, offset int64, visit func(*message.Message)) error {
	for offset = max(offset, q.oldest); offset < q.end; {
		reply, err := l.call(ctx, remoting.NewRequest(protocol.Pull, nil, q.fields(
			remoting.Text("consumerGroup", toolsGroup), remoting.Int("queueOffset", offset), remoting.Int("maxMsgNums", pullBatch),
			remoting.Int("sysFlag", protocol.PullHasFilter), remoting.Text("subscription", "*"), remoting.Text("expressionType", "TAG"),
			remoting.Int("subVersion", 0), remoting.Int("commitOffset", 0), remoting.Int("suspendTimeoutMillis", 0))...))
		if err != nil {
			return fmt.Errorf("reading %s: %w", q.topic, err)
		}
		before := offset
		for rest, m := reply.Body, new(message.Message); len(rest) > 0; offset = m.QueueOffset + 1 {
			if rest, err = m.Decode(rest); err != nil {
				return fmt.Errorf("reading %s: %w", q.topic, err)
			}
			visit(m)
		}
		if offset <= before {
			return fmt.Errorf("reading %s: it gives nothing from offset %d on", q.topic, before)
		}
	}
	return nil
}
