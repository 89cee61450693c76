package compat

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestSyncSendArrivesAsItWasSent(t *testing.T) {
	s := onAnyCluster(t)
	sent := s.stockMessage("order\x00\xff").WithTag("paid").WithKeys([]string{"order-1", "user-2"})
	sent.WithProperty("note", `订单 <a> "b" \`)
	sent.Flag = 7
	result := s.send(s.producer(), sent)

	inbox := s.consumer(s.group, "*")
	s.wantConsumed(inbox, "order\x00\xff")
	got := inbox.Messages()[0]
	want(t, "the topic", got.Topic, s.topic)
	want(t, "the tag", got.GetTags(), "paid")
	want(t, "the keys", got.GetKeys(), sent.GetKeys())
	want(t, "the property", got.GetProperty("note"), sent.GetProperty("note"))
	want(t, "the flag", got.Flag, 7)
	want(t, "the id", got.MsgId, result.MsgID)
	want(t, "the offset id", got.OffsetMsgId, result.OffsetMsgID)
	want(t, "the queue offset", got.QueueOffset, result.QueueOffset)
	want(t, "the store host", got.StoreHost, s.brokerAddr)
	want(t, "the body's checksum", uint32(got.BodyCRC), message.BodyCRC(sent.Body))
	want(t, "whether it has both times", got.BornTimestamp > 0 && got.StoreTimestamp > 0, true)
	want(t, "whether it names its cluster", got.GetProperty(message.PropertyCluster) != "", true)
}

func TestEachQueueCountsItsOwnOffsets(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(4)
	p, lengths := s.producer(), map[int]int64{}
	for _, body := range numbered("order", 20) {
		result := s.send(p, s.stockMessage(body))
		want(t, "the queue offset", result.QueueOffset, lengths[result.MessageQueue.QueueId])
		lengths[result.MessageQueue.QueueId]++
	}
	want(t, "the number of queues used", len(lengths), 4)
}

func TestAsyncSend(t *testing.T) {
	s := onAnyCluster(t)
	p, bodies := s.producer(), numbered("order", 100)
	outcomes := make(chan error, 2*len(bodies))
	for _, body := range bodies {
		done := func(_ context.Context, _ *primitive.SendResult, err error) { outcomes <- err }
		rig.Must(t, p.SendAsync(context.Background(), done, s.stockMessage(body)))
	}
	for range bodies {
		rig.Must(t, <-outcomes)
	}
	s.wantConsumed(s.consumer(s.group, "*"), bodies...)
}

func TestOneWaySend(t *testing.T) {
	s := onAnyCluster(t)
	p, bodies := s.producer(), numbered("order", 100)
	for _, body := range bodies {
		rig.Must(t, p.SendOneWay(t.Context(), s.stockMessage(body)))
	}
	s.client.Notify(s.message("flagged one-way").Request())
	s.wantConsumed(s.consumer(s.group, "*"), append(bodies, "flagged one-way")...)
}

func TestBatchSendStoresEachMessageInOrder(t *testing.T) {
	s := onAnyCluster(t)
	s.fill("before")
	bodies := numbered("order", 10)
	var batch []*primitive.Message
	for _, body := range bodies {
		batch = append(batch, s.stockMessage(body).WithTag("tag-"+body))
	}
	result := s.send(s.producer(), batch...)
	want(t, "the batch's queue offset", result.QueueOffset, 1)

	stored := s.client.Contents(s.topic)[1:]
	wantSame(t, "the queue", wire.Bodies(stored), bodies)
	var ids []string
	for _, m := range stored {
		want(t, "a tag", m.Properties.Get(message.PropertyTag), "tag-"+string(m.Body))
		ids = append(ids, message.OffsetID(m.StoreHost, m.Position))
	}
	wantSame(t, "the receipt", strings.Split(result.OffsetMsgID, ","), ids)
}

func TestCompressedSendStaysCompressed(t *testing.T) {
	s := onAnyCluster(t)
	body := strings.Repeat("compressible ", 10_000)
	s.sendEach(s.producer(), body)
	s.wantConsumed(s.consumer(s.group, "*"), body)

	stored := s.client.Contents(s.topic)[0]
	want(t, "the flag", stored.SysFlag&message.Compressed, message.Compressed)
	want(t, "whether the stored body is shorter", len(stored.Body) < len(body), true)
}

func TestBodyNearTheSizeLimit(t *testing.T) {
	s := onAnyCluster(t)
	body := make([]byte, 4<<20-1024)
	_, _ = rand.Read(body)
	s.fill(string(body))
	s.wantConsumed(s.consumer(s.group, "*"), string(body))
}

func TestEmptyBody(t *testing.T) {
	failsOnRocketMQ(t, "it refuses an empty body, which the Go client can send")
	s := onAnyCluster(t)
	s.sendEach(s.producer(), "")
	s.wantQueue("")
}

// The stock clients keep a message's id when the message is sent again, even with a new body.
func TestSendsWithOneIDAreAllStored(t *testing.T) {
	s := onAnyCluster(t)
	p, m := s.producer(), s.stockMessage("order")
	want(t, "the second send's id", s.send(p, m).MsgID, s.send(p, m).MsgID)
	s.wantQueue("order", "order")
}

func TestPipelinedSendsKeepTheirOrder(t *testing.T) {
	failsOnRocketMQ(t, "a pool of threads takes a connection's sends in any order")
	s := onAnyCluster(t)
	bodies := numbered("order", 2000)
	var replies []func() *remoting.Command
	for _, body := range bodies {
		replies = append(replies, s.client.Go(s.message(body).Request()))
	}
	for i, reply := range replies {
		want(t, "the queue offset", s.client.Receipt(reply()).QueueOffset, int64(i))
	}
	s.wantQueue(bodies...)
}

func TestSendWithNegativeQueueGoesToAnyQueue(t *testing.T) {
	s := onAnyCluster(t)
	s.client.Send(wire.Message{Topic: s.topic, Queue: -1, Body: "order"})
	s.wantQueue("order")
}

func TestBadSendsAreRefused(t *testing.T) {
	s := onAnyCluster(t)
	for name, request := range badSends(s) {
		if reply := s.client.Call(request.Command); reply.Code == protocol.Success || reply.Remark == "" {
			t.Errorf("%s got code %d and the remark %q", name, reply.Code, reply.Remark)
		}
	}
	s.wantQueue()
}

func TestBadSendsAreToldWhatIsWrong(t *testing.T) {
	failsOnRocketMQ(t, "it answers some with a system error, which makes clients try again")
	s := onAnyCluster(t)
	final := []int32{protocol.IllegalMessage, protocol.BadParameter}
	for name, request := range badSends(s) {
		reply := s.client.Call(request.Command)
		if !slices.Contains(final, reply.Code) || !strings.Contains(strings.ToLower(reply.Remark), request.subject) {
			t.Errorf("%s got %v, want a code in %v and a remark on %q", name, protocol.Refusal(reply), final, request.subject)
		}
	}
}

type badSend struct {
	*remoting.Command
	subject string // a word that the refusal should have
}

func badSends(s *scene) map[string]badSend {
	longProperties := message.Properties("").With("note", strings.Repeat("x", message.MaxPropertiesBytes))
	longCompressed := s.message(strings.Repeat("x", 4<<20+32<<10))
	longCompressed.SysFlag = message.Compressed
	cutBatch := s.message("not a batch").Request()
	cutBatch.Code, cutBatch.Fields = protocol.SendBatch, append(cutBatch.Fields, remoting.Text("m", "true"))
	return map[string]badSend{
		"a topic with a slash":  {wire.Message{Topic: "../orders", Body: "x"}.Request(), "topic"},
		"a topic that is long":  {wire.Message{Topic: strings.Repeat("t", 128), Body: "x"}.Request(), "topic"},
		"a queue past the last": {wire.Message{Topic: s.topic, Queue: 1, Body: "x"}.Request(), "queue"},
		"a body over 4 MiB":     {s.message(strings.Repeat("x", 4<<20+1)).Request(), "body"},
		"properties over 32 KiB": {
			wire.Message{Topic: s.topic, Body: "x", Properties: longProperties}.Request(), "properties",
		},
		"a body that is longer than compression can make 4 MiB": {longCompressed.Request(), "body"},

		"a batch that is cut short": {cutBatch, "batch"},
		"a header with no fields":   {remoting.NewRequest(protocol.Send, []byte("x")), "field"},
	}
}

func TestStockProducerIsToldThatABodyIsTooLong(t *testing.T) {
	s := onOwnCluster(t, rig.Settings{"maxMessageSize": "1000"})
	p := s.producer()
	_, err := p.SendSync(t.Context(), s.stockMessage(strings.Repeat("x", 1001)))
	if err == nil || !strings.Contains(err.Error(), "CODE: 13") || !strings.Contains(err.Error(), "1000") {
		t.Fatalf("the send got %v, want code 13 and the limit", err)
	}
	s.sendEach(p, "short")
	s.wantQueue("short")
}

func TestTopicPermissions(t *testing.T) {
	failsOnRocketMQ(t, "it keeps a read-only topic out of producers' routes, but stores what they send")
	s := onAnyCluster(t)
	s.fill("order")

	s.client.CreateTopic(s.topic, 1, protocol.PermRead)
	want(t, "the reply to a send", s.client.Call(s.message("refused").Request()).Code, protocol.NoPermission)
	s.client.CreateTopic(s.topic, 1, protocol.PermWrite)
	want(t, "the reply to a pull", s.client.Pull(wire.Pull{Topic: s.topic}).Code, protocol.NoPermission)

	s.client.CreateTopic(s.topic, 1, protocol.PermReadWrite)
	s.wantQueue("order")
}
