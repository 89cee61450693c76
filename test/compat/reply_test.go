package compat

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) clusterName() string {
	s.t.Helper()
	return s.route(s.topic).Brokers[0].Cluster
}

// startResponder starts a stock consumer that answers each request with its body in upper case.
func (s *scene) startResponder() {
	s.t.Helper()
	p := s.producer()
	c, err := s.nameServers.NewPushConsumer(s.group, consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	rig.Must(s.t, err)
	rig.Must(s.t, c.Subscribe(s.topic, consumer.MessageSelector{}, func(ctx context.Context, requests ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		reply, err := consumer.CreateReplyMessage(requests[0], nil)
		if err != nil {
			return consumer.ConsumeRetryLater, err
		}
		reply.Body = []byte(strings.ToUpper(string(requests[0].Body)))
		_, err = p.SendSync(ctx, reply)
		return consumer.ConsumeSuccess, err
	}))
	running(s.t, c, c.Start())
}

// wantReplies asserts that a stock producer gets a stock consumer's answer to each request.
func (s *scene) wantReplies(requests ...string) {
	s.t.Helper()
	requester := s.producer()
	if onRocketMQ { // It knows a requester only by its heartbeat, which goes only to a broker that it has sent to.
		s.send(requester, primitive.NewMessage(s.newTopic(1), []byte("hello")))
		rig.Eventually(s.t, func() error {
			return protocol.Refusal(s.client.Call(wire.Request(protocol.ProducerConnections, "producerGroup", s.group)))
		})
	}
	s.startResponder()
	for _, body := range requests {
		reply, err := requester.Request(context.Background(), rig.Patience, s.stockMessage(body))
		rig.Must(s.t, err)
		wantSame(s.t, "the reply", []string{string(reply.Body)}, []string{strings.ToUpper(body)})
	}
}

func TestRequestGetsItsReply(t *testing.T) {
	s := onAnyCluster(t)
	s.wantReplies("ping", strings.Repeat("long ", 2000), "ping again")
}

// The Go client flags a long reply as compressed and does not compress it, which Java's cannot read.
func TestStockGoClientsReplyIsNotPassedOnAsCompressed(t *testing.T) {
	failsOnRocketMQ(t, "it passes the flag on")
	s := onAnyCluster(t)
	s.client.JoinProducers(s.group)
	responder, reply := s.dial(), wire.With(wire.Reply(s.clusterName(), s.client.ID, "plain"), "f", message.Compressed)
	responder.Language, reply.Version = remoting.Go, stockGoVersion
	responder.Do(reply)
	want(t, "the flags", s.client.AwaitReply().Fields.Get("sysFlag"), "0")
}

// Responders send to each broker group in turn, and a requester is connected only to those of its topic.
func TestReplyThatLandsOnAnotherBrokerGroupIsPassedOn(t *testing.T) {
	failsOnRocketMQ(t, "it knows only its own clients")
	s, _, brokers := onTwoOfEach(t)
	s.topic = s.newTopic(1)
	other, requester := wire.Dial(t, brokers[0].BrokerAddr), s.client
	requester.JoinProducers(s.group)
	other.Do(wire.Reply(s.clusterName(), requester.ID, "pong"))
	want(t, "the reply", string(requester.AwaitReply().Body), "pong")
	want(t, "the code for a requester that is nowhere", other.Call(wire.Reply(s.clusterName(), "gone", "pong")).Code, protocol.SystemError)

	s.wantReplies(numbered("ping", 20)...)
}

// The Go client heartbeats before a request only if the topic has no route.
func TestRequesterIsKnownWithoutAHeartbeat(t *testing.T) {
	failsOnRocketMQ(t, "it knows producers only by their heartbeats")
	s := onAnyCluster(t)
	s.client.Send(s.message("ping").AsRequest(s.client.ID))
	s.dial().Do(wire.Reply(s.clusterName(), s.client.ID, "pong"))
	want(t, "the reply", string(s.client.AwaitReply().Body), "pong")
}

func TestReplyToARequesterThatHasGoneIsRefused(t *testing.T) {
	s := onAnyCluster(t)
	requester := s.dial()
	requester.JoinProducers(s.group)
	reply := wire.Reply(s.clusterName(), requester.ID, "pong")
	s.client.Do(reply)
	pushed := requester.AwaitReply()
	wantMention(t, "the properties", pushed.Fields.Get("properties"), "PUSH_REPLY_TIME")
	want(t, "the store host", pushed.Fields.Get("storeHost"), s.brokerAddr)

	requester.Close()
	want(t, "the code", s.client.Call(reply).Code, protocol.SystemError)
}
