package migration

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// lastTimer outlasts all else on the old broker, and the quiet after that, so it is lost unless it is waited for.
const lastTimer = 100 * time.Second

// brisk shortens two of RocketMQ's waits of 30 s, and keeps it from giving up on a half.
var brisk = rig.Settings{"registerNameServerPeriod": "10000", "transactionCheckInterval": "3000", "transactionCheckMax": "1000"}

func TestFollowingTheGuideLosesNothing(t *testing.T) {
	r, guide := rig.ForTest(t), readGuide(t)
	stockNameServers := []*rig.Server{start(t)(r.RocketMQNameServer()), start(t)(r.RocketMQNameServer())}
	nameServers := stock.NameServers{stockNameServers[0].NameServerAddr, stockNameServers[1].NameServerAddr}
	old := start(t)(r.RocketMQBroker(rig.RocketMQOptions{Settings: brisk}, nameServers...))
	onOld, operator := wire.Dial(t, old.BrokerAddr), shell{t, nameServers}
	onOld.CreateTopic(topic, 4, protocol.PermReadWrite)
	awaitRouted := func(nameServer string) {
		rig.Eventually(t, func() error { return rig.InRoute(t.Context(), nameServer, topic, old.BrokerAddr) })
	}
	awaitRouted(nameServers[0])
	awaitRouted(nameServers[1])

	// billing runs throughout. audit is away, so the old broker has a backlog; and where it has no offset it will start from its return.
	onOld.Configure(wire.GroupConfig{Group: "billing", Enabled: true, MaxRetries: 16})
	onOld.Configure(wire.GroupConfig{Group: "audit", Enabled: true, MaxRetries: 5})
	for queue := range int32(4) {
		onOld.Do(wire.WriteOffset("billing", topic, queue, 0))
		onOld.Do(wire.WriteOffset("audit", topic, queue, 0))
	}
	subscribe := func(group string, s stock.Subscription, options ...consumer.Option) *stock.Inbox {
		inbox, err := nameServers.Subscribe(group, s, options...)
		rig.Must(t, err)
		t.Cleanup(func() { rig.Must(t, inbox.Shutdown()) })
		return inbox
	}
	billing := subscribe("billing", stock.Subscription{Topic: topic, Filter: "*", Fails: failsAtFirst})
	shop := openShop(t, nameServers)
	shop.awaitMore(t, oldName, 200)

	// The servers are started by the rig, on loopback.
	guide.next("escrowmq nameserver --listen ")
	list := strings.Fields(guide.next("mqadmin clusterList -n "))
	for _, replaced := range stockNameServers {
		rig.Must(t, replaced.Stop())
		start(t)(r.NameServerAt(replaced.NameServerAddr))
		awaitRouted(replaced.NameServerAddr)
		listed, err := r.MQAdmin(t.Context(), replaced.NameServerAddr, list[1])
		rig.Must(t, err)
		rig.WantMention(t, listed, old.BrokerAddr)
	}
	guide.next("escrowmq broker -c broker.conf")
	onNew := wire.Dial(t, start(t)(r.Broker(rig.Settings{"brokerName": newName}, nameServers...)).BrokerAddr)

	operator.run(guide.next("escrowmq migrate copy"), 0, "Would create the topic orders on broker-new.", "Would set up the group audit")
	operator.run(guide.next("escrowmq migrate copy"), 0, "Created the topic orders on broker-new.", "Set up the group audit on broker-new.")
	if retries := onNew.Group("audit").MaxRetries; retries == nil || *retries != 5 {
		t.Errorf("audit's limit of retries is %v, want 5", retries)
	}
	shop.awaitMore(t, newName, 200)

	onOld.Send(wire.Message{Topic: topic, Body: "last timer"}.After(lastTimer))
	shop.promise("last timer", oldName)
	operator.run(guide.next("escrowmq migrate stop-sends"), 0, "broker-a is out of producers' routes")
	operator.run(guide.next("escrowmq migrate status"), 1, "cannot be switched off yet", "\nunread ", " audit ", "\nopen-transactions ", "\ndelayed ", "\ntimers ")

	shop.recovered.Store(true)
	audit := subscribe("audit", stock.Subscription{Topic: topic, Filter: "*"},
		consumer.WithConsumeFromWhere(consumer.ConsumeFromTimestamp), consumer.WithConsumeTimestamp(time.Now().UTC().Format("20060102150405")))
	operator.run(guide.next("escrowmq migrate status"), 0, "broker-a holds nothing, and can be switched off.")
	rig.Must(t, old.Kill())
	if len(guide.commands) > 0 {
		t.Errorf("the guide goes on with %q", guide.commands)
	}

	shop.awaitMore(t, newName, 200)
	shop.stop()
	t.Logf("%s took %d messages and %s %d; %d sends failed", oldName, shop.sentTo(oldName), newName, shop.sentTo(newName), shop.failures)
	rig.Eventually(t, func() error {
		billed := slices.DeleteFunc(billing.Messages(), func(d stock.Delivery) bool { return failsAtFirst(d.MessageExt) })
		return cmp.Or(shop.check("billing", billed), shop.check("audit", audit.Messages()))
	})
}
