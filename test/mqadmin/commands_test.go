package mqadmin

import (
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestBrokers(t *testing.T) {
	c := startCluster(t)
	c.Read(wire.Pull{Topic: "orders", Offset: 1})
	list := c.prints("clusterList", `^DefaultCluster broker-a 0 `+c.broker+` V5_5_1 \d+\.\d\d\(0,0ms\) .* true$`)
	want(t, "whether it has a null", strings.Contains(list, "null"), false)
	c.prints("clusterList -m", `^DefaultCluster broker-a (0 0 3 2|3 2 0 0)$`) // the second, across midnight
	c.prints("brokerStatus -b "+c.broker, `^brokerActive : true$`, `^msgPutTotalTodayNow : 3$`)
	c.prints("getBrokerConfig -c DefaultCluster", `Master: `+c.broker, `^brokerName = broker-a$`, `^listenPort = `+strings.Split(c.broker, ":")[1])
}

func TestWritePermission(t *testing.T) {
	c := startCluster(t)
	perm := func() protocol.Perm {
		route, err := rig.Route(t.Context(), c.nameServer, "orders")
		rig.Must(t, err)
		return route.Queues[0].Perm
	}
	c.prints("wipeWritePerm -b broker-a", `wipe write perm of broker\[broker-a\] .* OK, 1$`)
	want(t, "the route's perm", perm(), protocol.PermRead)
	c.prints("addWritePerm -b broker-a", `add write perm of broker\[broker-a\] .* OK, 1$`)
	want(t, "the route's perm", perm(), protocol.PermReadWrite)
}

func TestTopics(t *testing.T) {
	c := startCluster(t)
	c.prints("updateTopic -c DefaultCluster -t refunds -r 3 -w 2", `create topic to `+c.broker+` success`)
	c.prints("topicRoute -t refunds", `"readQueueNums":3`, `"writeQueueNums":2`, c.broker)
	c.prints("topicStatus -t orders", `^broker-a 0 0 3 \d{4}-\d\d-\d\d `)
	c.prints("topicList -c", `^DefaultCluster orders billing ?$`, `^DefaultCluster refunds ?$`)
	c.prints("deleteTopic -c DefaultCluster -t refunds", `from cluster \[DefaultCluster\] success`, `from NameServer success`)
	want(t, "the list", c.prints("topicList"), "orders\n")
}

func TestGroups(t *testing.T) {
	c := startCluster(t)
	c.prints("updateSubGroup -c DefaultCluster -g billing -r 5", `create subscription group to `+c.broker+` success`)
	want(t, "its retries", *c.Group("billing").MaxRetries, 5)
	c.prints("consumerProgress -g billing", `^orders broker-a 0 3 1 2 `, `Diff Total: 2$`)
	c.prints("resetOffsetByTime -g billing -t orders -s 0", `^broker-a 0 0 ?$`)
	want(t, "its offset", c.GroupOffset("billing", "orders", 0), 0)
	c.prints("resetOffsetByTime -g billing -t orders -s 0 -b "+c.broker+" -q 0 -o 2", `reset consumer offset to 2`)
	want(t, "its offset", c.GroupOffset("billing", "orders", 0), 2)
	c.prints("deleteSubGroup -c DefaultCluster -g billing -r true", `delete subscription group \[billing\] from broker \[`+c.broker+`\] .*success`)
	want(t, "the answer about it", c.Call(wire.Request(protocol.GetGroupConfig, "group", "billing")).Code, protocol.NoGroup)
}

func TestRunningClients(t *testing.T) {
	c := startCluster(t)
	received := c.consume()
	received("body-1", "body-2")
	clientID := c.Members("billing")[0]
	c.JoinProducers("shop")
	c.prints("producerConnection -g shop -t orders", `^0001 `+c.ID+` 127\.0\.0\.1:\d+ `)
	c.prints("consumerConnection -g billing", `^`+clientID+` 127\.0\.0\.1:\d+ JAVA V5_5_1`, `^orders paid \|\| shipped`, `MessageModel: CLUSTERING`)
	c.prints("consumerStatus -g billing -i "+clientID, `#Consumer Subscription#`, `Topic: orders .*SubExpression: paid \|\| shipped`)
	c.prints("consumerProgress", `^billing 1 V5_5_1 PUSH CLUSTERING `)
	c.prints("consumerProgress -g billing -s true", `^orders broker-a 0 3 \d 127\.0\.0\.1 `)
	c.prints("statsAll", `^orders billing \d \d+\.\d\d \d+\.\d\d 3 2$`)

	c.prints("queryMsgById -t orders -i "+c.offsetIDs[0]+" -g billing -d "+clientID, `consumeResult=CR_SUCCESS`)
	received("body-0", "body-1", "body-2")
	half := c.Do(wire.Message{Topic: "orders", Body: "undecided", Group: "shop", Half: true}.Request()).Fields.Get("msgId")
	refusal := c.Call(wire.Request(protocol.ConsumeDirectly, "consumerGroup", "billing", "clientId", clientID, "msgId", half))
	rig.WantMention(t, refusal.Remark, "is held")
}

func TestLookups(t *testing.T) {
	c := startCluster(t)
	c.JoinConsumers("billing", "orders", "*")
	c.prints("queryMsgById -t orders -i "+c.offsetIDs[0], `^Tags: \[paid\]`, `^Keys: \[order-0\]`, `consumerGroup=billing, trackType=CONSUMED,`)
	c.prints("queryMsgByUniqueKey -t orders -i "+idOf(1), `^Keys: \[order-1\]`, `consumerGroup=billing, trackType=NOT_CONSUME_YET`)
	c.prints("queryMsgByOffset -t orders -b broker-a -i 0 -o 2", `^Keys: \[order-2\]`, `^Queue Offset: 2`)
	c.prints("queryMsgByKey -t orders -k order-1", `^`+idOf(1)+` 0 1\b`)
	byTag := c.prints("queryMsgByKey -t orders -p T -k paid", `^`+idOf(0)+` 0 0\b`, `^`+idOf(2)+` 0 2\b`)
	want(t, "whether another tag is found", strings.Contains(byTag, idOf(1)), false)
}

func TestSendingAndReading(t *testing.T) {
	c := startCluster(t)
	c.prints("sendMessage -t orders -p by-hand -k order-3", `^broker-a 0 SEND_OK `)
	c.prints("printMsg -t orders", `BODY: body-0$`, `BODY: by-hand$`)
	c.prints("consumeMessage -t orders -b broker-a -i 0 -o 3", `Consume ok`, `BODY: by-hand$`)
}

func TestRefusalsSayWhatToUseInstead(t *testing.T) {
	c := startCluster(t)
	c.run("getSyncStateSet -b broker-a -a "+c.nameServer, `EscrowMQ has no controller.*'escrowmq cluster status'`)
	c.run("electMaster -c DefaultCluster -bn broker-a -b 1 -a "+c.broker, `EscrowMQ has no controller.*'escrowmq cluster switchover'`)
	c.run("updateTopic -c DefaultCluster -t ledger -o true", `EscrowMQ does not support -o.*'escrowmq topic create'`)
}
