package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Checks is the Workload of committing a backlog of halves, each when the broker asks about it.
// The broker's transactionTimeOut must be Options.BacklogDelay. Like Levels, it needs Plan.Freeze.
func Checks(_ context.Context, topic *Topic) (Load, error) {
	return Load{Burst: func(ctx context.Context, plan Plan) (Result, error) {
		if plan.Freeze == nil {
			return Result{}, errNoFreeze
		}
		conn, err := topic.Credentials.Dialer(topic.TLS).Connect(ctx, topic.Broker)
		if err != nil {
			return Result{}, fmt.Errorf("reach the broker: %w", err)
		}
		go conn.Run(commitWhenAsked(conn)) //nolint:errcheck // The halves that then stay open fail the load.
		defer hangUp(conn)
		hello := protocol.HeartbeatBody{ClientID: clientGroup, Producers: []protocol.Producer{{Group: clientGroup}}, Consumers: []protocol.Consumer{}}
		if _, err := call(ctx, conn, remoting.NewRequest(protocol.Heartbeat, protocol.EncodeBody(hello))); err != nil {
			return Result{}, err
		}
		_, delay := topic.BacklogDelay()
		return topic.fire(ctx, plan, newHalfSource(topic), func() error { return plan.Freeze(ctx, time.Now().Add(delay)) })
	}}, nil
}

// commitWhenAsked answers each half's first check alone, since RocketMQ would deliver a second commit.
func commitWhenAsked(conn *remoting.Conn) remoting.Handler {
	commit, answered := newCommit(true), map[string]bool{}
	return func(check *remoting.Command) {
		if id := check.Fields.Get("msgId"); check.Code == protocol.CheckTransaction && !answered[id] {
			answered[id] = true
			for i := range commitTransactionField + 1 {
				commit.Fields[i].Value = check.Fields.Get(commit.Fields[i].Key)
			}
			conn.Notify(commit)
		}
	}
}
