package java

import (
	"encoding/json"

	"github.com/escrowmq/escrowmq/internal/message"
)

// Classes of the clients that have the same name in every release.
const (
	Producer            = "org.apache.rocketmq.client.producer.DefaultMQProducer"
	TransactionProducer = "org.apache.rocketmq.client.producer.TransactionMQProducer"
	PushConsumer        = "org.apache.rocketmq.client.consumer.DefaultMQPushConsumer"
	PullConsumer        = "org.apache.rocketmq.client.consumer.DefaultMQPullConsumer"
	LitePullConsumer    = "org.apache.rocketmq.client.consumer.DefaultLitePullConsumer"
	MessageSelector     = "org.apache.rocketmq.client.consumer.MessageSelector"
	SelectQueueByHash   = "org.apache.rocketmq.client.producer.selector.SelectMessageQueueByHash"
	MessageUtil         = "org.apache.rocketmq.client.utils.MessageUtil"
	ClientManager       = "org.apache.rocketmq.client.impl.MQClientManager"
	SigningHook         = "org.apache.rocketmq.acl.common.AclClientRPCHook"
	Credentials         = "org.apache.rocketmq.acl.common.SessionCredentials"
	Admin               = "org.apache.rocketmq.tools.admin.DefaultMQAdminExt"
)

// Delivery is a message as a Java application was given it. Times are in milliseconds since 1970.
type Delivery struct {
	Topic, Body, ID     string
	Properties          message.Properties
	Queue, Reconsumes   int
	Offset              int64
	StoredAt, ArrivedAt int64
	Sequence            int64 // orders all the deliveries of one JVM
}

// Queue is a MessageQueue.
type Queue struct {
	Topic  string `json:"topic"`
	Broker string `json:"brokerName"`
	ID     int    `json:"queueId"`
}

// SendResult is Java's class of that name.
type SendResult struct {
	SendStatus            string
	MsgID, OffsetMsgID    string
	MessageQueue          Queue
	QueueOffset           int64
	RecallHandle          string
	LocalTransactionState string
}

// ByQueue is a map with MessageQueues for keys.
type ByQueue[V any] map[Queue]V

// UnmarshalJSON reads a list of pairs, or the empty object that stands for none.
func (b *ByQueue[V]) UnmarshalJSON(data []byte) error {
	*b = ByQueue[V]{}
	if string(data) == "{}" {
		return nil
	}
	var pairs []json.RawMessage
	if err := json.Unmarshal(data, &pairs); err != nil {
		return err
	}
	for _, pair := range pairs {
		var queue Queue
		var value V
		if err := json.Unmarshal(pair, &[]any{&queue, &value}); err != nil {
			return err
		}
		(*b)[queue] = value
	}
	return nil
}
