package compat

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// wantJavaAnswered has a Java producer ask "price", and expects "1050" once answer has run.
func (s *javaScene) wantJavaAnswered(answer func()) {
	s.t.Helper()
	p := s.javaProducer()
	if onRocketMQ {
		s.introduce(p) // It knows a requester only by its heartbeat.
	}
	var reply java.Delivery
	var asking errgroup.Group
	asking.Go(func() error { return p.Call(&reply, "request", s.message("price"), rig.Patience.Milliseconds()) })
	answer()
	rig.Must(s.t, asking.Wait())
	want(s.t, "the reply", reply.Body, "1050")
}

// answerInJava waits for the request "price", and answers it with "1050".
func (s *javaScene) answerInJava() {
	s.t.Helper()
	request := s.javaConsumer(s.group).wantSequence("price")[0]
	asked := wire.Message{Topic: request.Topic, Body: request.Body, Properties: request.Properties}
	s.javaSend(s.javaProducer(), s.class(java.MessageUtil).keep("createReplyMessage", asked, []int{'1', '0', '5', '0'}))
}

func TestJavaRequestsOfJava(t *testing.T) { inEachJava(t, testJavaRequestsOfJava) }

func testJavaRequestsOfJava(_ *testing.T, s *javaScene) { s.wantJavaAnswered(s.answerInJava) }

func TestJavaRequestsOfGo(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.wantJavaAnswered(func() {
			inbox := s.consumer(s.group, "*")
			s.wantConsumed(inbox, "price")
			reply, err := consumer.CreateReplyMessage(delivery(inbox, "price").MessageExt, nil)
			rig.Must(t, err)
			reply.Body = []byte("1050") // The client's release drops the body that it is given.
			s.send(s.producer(), reply)
		})
	})
}

func TestJavaRepliesToGo(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		p := s.producer()
		var reply *primitive.Message
		var asking errgroup.Group
		asking.Go(func() (err error) {
			reply, err = p.Request(t.Context(), rig.Patience, s.stockMessage("price"))
			return err
		})
		if onRocketMQ {
			rig.Eventually(t, s.knowsProducer)
		}
		s.answerInJava()
		rig.Must(t, asking.Wait())
		want(t, "the reply", string(reply.Body), "1050")
	})
}
