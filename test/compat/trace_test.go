package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// All tracers of a process share one client, so only the shared cluster can be traced.
func TestTraceIsFoundByTheMessagesID(t *testing.T) {
	s := onQuickCluster(t)
	config := &primitive.TraceConfig{Access: primitive.Local, Resolver: s.nameServers.Resolver()}
	p, err := s.nameServers.StartProducer(s.group, producer.WithTrace(config))
	sent := s.send(running(t, p, err), s.stockMessage("order"))
	s.wantConsumed(s.subscribe(s.group, stock.Subscription{}, consumer.WithTrace(config)), "order")

	rig.Eventually(t, func() error {
		trace := strings.Join(wire.Bodies(s.client.Find(wire.Query{Topic: protocol.TraceTopic, Key: sent.MsgID})), "")
		for _, step := range []string{"Pub", "SubBefore", "SubAfter"} {
			if !strings.Contains(trace, step+"\x01") {
				return fmt.Errorf("the trace %q lacks the step %s", trace, step)
			}
		}
		return nil
	})
}

// The Go client's tracer has no other route to fall back on, and keeps the first that it gets.
func TestTracesAndRepliesNeedNoAutoCreation(t *testing.T) {
	s := onOwnCluster(t, rig.Settings{"autoCreateTopicEnable": "false"})
	s.awaitRoute(protocol.TraceTopic, s.brokerAddr)
	s.client.Send(wire.Message{Topic: protocol.TraceTopic, Body: "trace"})
	s.wantReplies("ping")
}
