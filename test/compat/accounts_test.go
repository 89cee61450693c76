package compat

import (
	"context"
	"fmt"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// tenant may use the topics and groups that newName names, and is no administrator.
var tenant = rig.As("compat")

// withAccounts is a scene whose own connection is an administrator's.
func withAccounts(t *testing.T, settings rig.Settings) *scene {
	t.Helper()
	failsOnRocketMQ(t, "its release 5.5 does not read plain_acl.yml")
	quick := rig.Eventful.With(rig.Settings{"messageDelayLevel": "1s 1s 1s 1s"})
	c, err := startCluster(ownRig(t), rig.Accounts(t, rig.Tenant(tenant.AccessKey)).With(quick).With(settings))
	rig.Must(t, err)
	s := &scene{cluster: c, t: t, group: newName("group"), client: wire.DialWith(t, rig.Root.Dialer(nil), c.brokerAddr)}
	s.topic = s.newTopic(1)
	return s
}

func TestStockClientsSignTheirRequests(t *testing.T) {
	s := withAccounts(t, nil)
	right := primitive.Credentials{AccessKey: tenant.AccessKey, SecretKey: tenant.SecretKey, SecurityToken: "of no use"}
	p, err := s.nameServers.StartProducer(s.group, producer.WithRetry(0), producer.WithCredentials(right))
	s.send(running(t, p, err), s.stockMessageWith("plain", "price", "十€"))
	s.send(p, s.stockMessage("batch-1"), s.stockMessage("batch-2"))
	s.send(p, s.stockMessage("delayed").WithDelayTimeLevel(1))

	transactions, err := s.nameServers.StartTransactionProducer(s.group, stock.Listener{
		Execute: func(m *primitive.Message) primitive.LocalTransactionState {
			return map[string]primitive.LocalTransactionState{"committed": stock.Commit, "checked": stock.Unknown}[string(m.Body)]
		},
		Check: func(*primitive.MessageExt) primitive.LocalTransactionState { return stock.Commit },
	}, producer.WithCredentials(right))
	running(t, transactions, err)
	for _, body := range []string{"committed", "checked"} {
		_, err := transactions.SendMessageInTransaction(t.Context(), s.stockMessage(body))
		rig.Must(t, err)
	}
	for _, orderly := range []bool{false, true} {
		inbox := s.subscribe(newName("group"), stock.Subscription{}, consumer.WithCredentials(right), consumer.WithConsumerOrder(orderly))
		s.wantConsumed(inbox, "plain", "batch-1", "batch-2", "delayed", "committed", "checked")
	}

	retried := make(chan bool, 100)
	failing, err := s.nameServers.NewPushConsumer(s.group, consumer.WithCredentials(right), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	rig.Must(t, err)
	rig.Must(t, failing.Subscribe(s.topic, consumer.MessageSelector{}, func(_ context.Context, m ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		if m[0].ReconsumeTimes == 0 {
			return consumer.ConsumeRetryLater, nil
		}
		retried <- true
		return consumer.ConsumeSuccess, nil
	}))
	running(t, failing, failing.Start())
	rig.Eventually(t, func() error { return atLeast("retries", len(retried), 6) })
	want(t, "the retries that the broker made", s.client.MaxOffset(protocol.RetryPrefix+s.group, 0), 6)

	right.SecretKey = "not the secret"
	stranger, err := s.nameServers.StartProducer(s.group, producer.WithRetry(0), producer.WithCredentials(right))
	_, err = running(t, stranger, err).SendSync(t.Context(), s.stockMessage("forged"))
	wantMention(t, "the error", fmt.Sprint(err), "is wrong")
}
