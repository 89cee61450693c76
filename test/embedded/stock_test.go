package embedded

import (
	"bytes"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

const topic, group = "orders", "shipping"

func start(t *testing.T, fails bool) (*escrowtest.Server, *stock.Inbox) {
	server := escrowtest.Start(t)
	inbox, err := stock.NameServers(server.NameServers()).Subscribe(group, stock.Subscription{
		Topic: topic, Filter: "*", Fails: func(*primitive.MessageExt) bool { return fails },
	})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, inbox.Shutdown()) })
	return server, inbox
}

func send(t *testing.T, server *escrowtest.Server, m client.Message) client.Receipt {
	producer := server.Client().NewProducer()
	receipt, err := producer.Send(t.Context(), m)
	rig.Must(t, err)
	rig.Must(t, producer.Close(t.Context()))
	return receipt
}

func wantDeliveries(t *testing.T, server *escrowtest.Server, inbox *stock.Inbox, want int) {
	t.Helper()
	if server.WaitDrained(group); len(inbox.Messages()) != want {
		t.Fatalf("%d deliveries, want %d", len(inbox.Messages()), want)
	}
}

func TestAStockProducersCheckBack(t *testing.T) {
	server, inbox := start(t, false)
	producer, err := stock.NameServers(server.NameServers()).StartTransactionProducer("shop", stock.Listener{
		Execute: func(*primitive.Message) primitive.LocalTransactionState { return stock.Commit },
		Check:   func(*primitive.MessageExt) primitive.LocalTransactionState { return stock.Commit },
	})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, producer.Shutdown()) })
	dropped := server.DropNextDecision()
	_, err = producer.SendMessageInTransaction(t.Context(), primitive.NewMessage(topic, []byte("x")))
	rig.Must(t, err)
	if <-dropped; server.ForceCheck() != 1 {
		t.Fatal("the decision was not dropped")
	}
	wantDeliveries(t, server, inbox, 1)
}

func TestAStockConsumersTimeout(t *testing.T) {
	server, inbox := start(t, false)
	send(t, server, client.Message{Topic: topic, Delay: 30 * time.Minute})
	wantDeliveries(t, server, inbox, 0)
	server.Advance(30 * time.Minute)
	wantDeliveries(t, server, inbox, 1)
}

func TestAStockConsumersDeadLetter(t *testing.T) {
	server, inbox := start(t, true)
	server.SkipRetryDelays(group)
	send(t, server, client.Message{Topic: topic})
	if wantDeliveries(t, server, inbox, 17); len(server.DeadLetters(group)) != 1 {
		t.Fatal("there is no dead letter")
	}
}

func TestAStockConsumerReadsWhatTheSDKHasCompressed(t *testing.T) {
	server, inbox := start(t, false)
	body := bytes.Repeat([]byte("订单\x00\xff"), 100_000)
	receipt := send(t, server, client.Message{Topic: topic, Body: body, Tag: "已付", Keys: []string{"a", "b"}})
	wantDeliveries(t, server, inbox, 1)
	if m := inbox.Messages()[0]; !bytes.Equal(m.Body, body) || m.MsgId != receipt.ID || m.GetTags() != "已付" || m.GetKeys() != "a b" || m.StoreSize > 100_000 {
		t.Fatalf("got %.200v", m)
	}
}
