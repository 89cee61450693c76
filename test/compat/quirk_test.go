package compat

// Habits of the stock clients that belong to no one feature.

import (
	"errors"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// Java's client raises the version when its queues change, and may skip the heartbeat that says so.
func TestPullIsServedWhateverItsSubscriptionsVersion(t *testing.T) {
	failsOnRocketMQ(t, "it refuses the pull until the next heartbeat")
	s := onAnyCluster(t)
	s.fillTagged("paid", "sent")
	s.client.Join(wire.Member{Group: s.group, Topic: s.topic, Tags: "paid", Version: 1})
	pull := wire.With(wire.Pull{Topic: s.topic, Group: s.group}.Request(), "subVersion", time.Now().UnixNano())
	wantSame(t, "what is pulled", wire.Bodies(s.client.Pulled(s.client.Call(pull)).Messages), []string{"[paid]"})
}

func TestExpressionOfNoTypeIsAListOfTags(t *testing.T) {
	failsOnRocketMQ(t, "it serves nothing when the type is empty")
	s := onAnyCluster(t)
	s.fillTagged("paid", "sent")
	pull := wire.With(wire.Pull{Topic: s.topic, Filter: "paid"}.Request(), "expressionType", "")
	wantSame(t, "what is pulled", wire.Bodies(s.client.Pulled(s.client.Call(pull)).Messages), []string{"[paid]"})
}

// Clients stay with a broker that was suggested, and their pulls from a slave carry no offset.
func TestPullsAndLitePullsSuggestTheMaster(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("order")
	for _, code := range []int32{protocol.Pull, protocol.LitePull} {
		request := wire.Pull{Topic: s.topic}.Request()
		request.Code = code
		reply := s.client.Do(request)
		wantSame(t, "what is pulled", wire.Bodies(s.client.Pulled(reply).Messages), []string{"order"})
		want(t, "the suggested broker", reply.Fields.Get("suggestWhichBrokerId"), "0")
	}
}

// Whatever its options, the Go client may ask for a topic of four queues.
func TestFirstSendsCreateTheQueuesThatTheyUse(t *testing.T) {
	failsOnRocketMQ(t, "it makes four queues, and refuses sends to the rest")
	s := onAnyCluster(t)
	s.topic = newName("topic")
	p, err := s.nameServers.StartProducer(s.group, producer.WithRetry(0), producer.WithDefaultTopicQueueNums(8))
	orders := numbered("order", 16)
	s.sendEach(running(t, p, err), orders...)
	s.wantConsumed(s.consumer(s.group, "*"), orders...)
}

// An application that forwards a delivery sends the broker's own properties back with it.
func TestForwardedMessageGoesWhereItIsSent(t *testing.T) {
	failsOnRocketMQ(t, "it delivers the message with the first topic as its real one")
	s := onAnyCluster(t)
	s.client.Send(s.message("order").After(time.Second))
	s.client.AwaitLength(s.topic, 1)
	first, delivered := s.topic, s.client.Contents(s.topic)[0]

	s.topic = s.newTopic(1)
	s.client.Send(wire.Message{Topic: s.topic, Body: "forwarded", Properties: delivered.Properties})
	s.client.AwaitLength(s.topic, 1)
	want(t, "the real topic", s.client.Contents(s.topic)[0].Properties.Get(message.PropertyRealTopic), s.topic)
	wantSame(t, "the first topic", wire.Bodies(s.client.Contents(first)), []string{"order"})
}

// The Go client takes a NameServer's "no such topic" as final, and tries the next one only if it cannot connect.
func TestRestartedNameServerGivesNoWrongAnswer(t *testing.T) {
	failsOnRocketMQ(t, `it answers "no such topic" until the brokers next register`)
	s, nameServers, _ := onTwoOfEach(t)
	rig.Must(t, nameServers[0].Restart())
	rig.Eventually(t, func() error {
		_, err := rig.Route(t.Context(), s.nameServers[0], s.topic)
		if _, refused := errors.AsType[*protocol.Error](err); refused {
			t.Fatal(err)
		}
		return err
	})
}
