package compat

// What admin libraries ask about topics, groups and connections.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/admin"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) admin() admin.Admin {
	s.t.Helper()
	a, err := admin.NewAdmin(admin.WithResolver(s.nameServers.Resolver()))
	rig.Must(s.t, err)
	s.t.Cleanup(func() { rig.Must(s.t, a.Close()) })
	return a
}

func (s *scene) nameServer() *wire.Client {
	s.t.Helper()
	return wire.Dial(s.t, s.nameServers[0])
}

func (s *scene) topicConfig() protocol.Topic {
	s.t.Helper()
	return wire.Ask[protocol.Topic](s.client, wire.Request(protocol.TopicConfig, "topic", s.topic))
}

type topicList struct{ TopicList []string }

func TestStockAdminListsTopicsAndGroups(t *testing.T) {
	s := onAnyCluster(t)
	a, configured := s.admin(), newName("group")
	topics, err := a.FetchAllTopicList(t.Context())
	rig.Must(t, err)
	want(t, "whether the topic is listed", slices.Contains(topics.TopicList, s.topic), true)

	s.client.JoinConsumers(s.group, s.topic, "*")
	s.client.Configure(wire.GroupConfig{Group: configured, Enabled: false, MaxRetries: 3})
	groups, err := a.GetAllSubscriptionGroup(t.Context(), s.brokerAddr, rig.Patience)
	rig.Must(t, err)
	for _, wanted := range []wire.GroupConfig{{Group: s.group, Enabled: true, MaxRetries: 16}, {Group: configured, MaxRetries: 3}} {
		got := groups.SubscriptionGroupTable[wanted.Group]
		want(t, "a listed group", wire.GroupConfig{Group: got.GroupName, Enabled: got.ConsumeEnable, MaxRetries: int32(got.RetryMaxTimes)}, wanted)
	}
}

func TestSettingsAreReadBack(t *testing.T) {
	s := onAnyCluster(t)
	s.client.CreateTopic(s.topic, 3, protocol.PermRead)
	topic := protocol.Topic{Name: s.topic, ReadQueues: 3, WriteQueues: 3, Perm: protocol.PermRead}
	want(t, "the topic", s.topicConfig(), topic)
	all := wire.Ask[struct{ TopicConfigTable map[string]protocol.Topic }](s.client, wire.Request(protocol.TopicConfigs))
	want(t, "the topic among all", all.TopicConfigTable[s.topic], topic)

	group := wire.GroupConfig{Group: s.group, Enabled: true, Ordered: true, MaxRetries: 5}
	s.client.Configure(group)
	want(t, "the group", wire.Ask[wire.GroupConfig](s.client, wire.Request(protocol.GetGroupConfig, "group", s.group)), group)
}

func TestGroupsLimitOnRetriesOverridesItsConsumers(t *testing.T) {
	failsOnRocketMQ(t, "the consumer's limit overrides the group's")
	s := onQuickCluster(t)
	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: true, MaxRetries: 1})
	s.fill("order")
	s.wantAttempts(s.subscribe(s.group, stock.Subscription{Fails: failsAlways}), levelDelay(t, delayLevels, 3))
}

func TestTopicAndGroupStatistics(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(2)
	s.haveRead(2)
	s.nextMillisecond()
	s.fill("unread")
	stored := s.client.Read(wire.Pull{Topic: s.topic})

	type extent struct{ MinOffset, MaxOffset, LastUpdateTimestamp int64 }
	wantEqual(t, "the queues", wire.AskByQueue[extent](s.client, wire.Request(protocol.TopicStats, "topic", s.topic)),
		map[int32]extent{0: {0, 3, stored[2].StoredAt}, 1: {}})
	type progress struct{ BrokerOffset, ConsumerOffset, LastTimestamp int64 }
	wantEqual(t, "the progress", wire.AskByQueue[progress](s.client, wire.Request(protocol.GroupStats, "consumerGroup", s.group, "topic", s.topic)),
		map[int32]progress{0: {3, 2, stored[1].StoredAt}, 1: {}})

	groups := wire.Ask[struct{ GroupList []string }](s.client, wire.Request(protocol.GroupsOfTopic, "topic", s.topic))
	wantSame(t, "the topic's groups", groups.GroupList, []string{s.group})
	topics := wire.Ask[topicList](s.client, wire.Request(protocol.TopicsOfGroup, "group", s.group))
	want(t, "whether the group's topics have it", slices.Contains(topics.TopicList, s.topic), true)
}

type connection struct{ ClientID, ClientAddr, Language string }

// The Go client gives its tags' hashes as text, and Java's admin library can read only 32-bit numbers.
func TestConsumerConnectionsAreListed(t *testing.T) {
	s := onAnyCluster(t)
	request := wire.Request(protocol.ConsumerConnections, "consumerGroup", s.group)
	want(t, "the code when nobody is online", s.client.Call(request).Code, protocol.ConsumerOffline)

	s.consumer(s.group, "paid || sent")
	type subscription struct {
		SubString string
		CodeSet   []int32
	}
	got := wire.Ask[struct {
		protocol.Consumer
		ConnectionSet     []connection
		SubscriptionTable map[string]subscription
	}](s.client, request)
	want(t, "the number of connections", len(got.ConnectionSet), 1)
	wantSame(t, "the ids", []string{got.ConnectionSet[0].ClientID}, s.client.Members(s.group))
	want(t, "the language", got.ConnectionSet[0].Language, "GO")
	wantMention(t, "the address", got.ConnectionSet[0].ClientAddr, ":")
	want(t, "the subscription", got.SubscriptionTable[s.topic].SubString, "paid || sent")
	want(t, "the kind of consumer", [3]string{got.Type, got.Model, got.From}, [3]string{protocol.ConsumePush, protocol.Clustering, protocol.FromFirst})
}

func TestProducerConnectionsAreListed(t *testing.T) {
	s := onAnyCluster(t)
	request := wire.Request(protocol.ProducerConnections, "producerGroup", s.group)
	want(t, "the code when nobody is online", s.client.Call(request).Code, protocol.SystemError)
	s.client.JoinProducers(s.group)
	got := wire.Ask[struct{ ConnectionSet []connection }](s.client, request).ConnectionSet
	want(t, "the number of connections", len(got), 1)
	want(t, "the id and the language", [2]string{got[0].ClientID, got[0].Language}, [2]string{s.client.ID, "JAVA"})
}

func TestConsumerIsAskedHowItRuns(t *testing.T) {
	s := onAnyCluster(t)
	s.idleConsumer()
	request := wire.Request(protocol.RunningInfo, "consumerGroup", s.group, "clientId", s.client.Members(s.group)[0], "jstackEnable", false)
	wantMention(t, "the consumer's account", string(s.client.Do(request).Body), s.topic)
	want(t, "whether an unknown member is refused", s.client.Call(wire.With(request, "clientId", "gone")).Code != protocol.Success, true)
}

func TestClusterInformation(t *testing.T) {
	s := onAnyCluster(t)
	broker, nameServer := s.route(s.topic).Brokers[0], s.nameServer()
	reply := nameServer.Do(wire.Request(protocol.ClusterInfo))
	reply.Body = regexp.MustCompile(`([{,])(\d+):`).ReplaceAll(reply.Body, []byte(`$1"$2":`)) // RocketMQ leaves ids unquoted.
	var info struct {
		BrokerAddrTable  map[string]protocol.RouteBroker
		ClusterAddrTable map[string][]string
	}
	rig.Must(t, protocol.DecodeBody(reply, &info))
	wantEqual(t, "the broker group", info.BrokerAddrTable[broker.Name], broker)
	want(t, "whether its cluster lists it", slices.Contains(info.ClusterAddrTable[broker.Cluster], broker.Name), true)

	for cluster, has := range map[string]bool{broker.Cluster: true, "other": false} {
		topics := wire.Ask[topicList](nameServer, wire.Request(protocol.TopicsOfCluster, "cluster", cluster))
		want(t, "whether the cluster "+cluster+" has the topic", slices.Contains(topics.TopicList, s.topic), has)
	}

	rig.Eventually(t, func() error { // RocketMQ has no rates for its first seconds.
		stats := wire.Ask[struct{ Table map[string]string }](s.client, wire.Request(protocol.RuntimeStats)).Table
		wantMention(t, "the version", stats["brokerVersionDesc"], "V5_")
		for _, key := range []string{"putTps", "getTransferredTps", "commitLogDiskRatio"} {
			first, _, _ := strings.Cut(stats[key], " ")
			if _, err := strconv.ParseFloat(first, 64); err != nil {
				return fmt.Errorf("%s is %q, want a number first", key, stats[key])
			}
		}
		return nil
	})
}

// Tools read and clear a topic's entry in this table, and stop at an error.
func TestNameServerHasNoValues(t *testing.T) {
	s := onAnyCluster(t)
	for code, result := range map[int32]int32{protocol.GetValue: protocol.NotFound, protocol.DeleteValue: protocol.Success} {
		want(t, "the code", s.nameServer().Call(wire.Request(code, "namespace", "ORDER_TOPIC_CONFIG", "key", s.topic)).Code, result)
	}
}

func TestSearchByTagGivesTheNewestOfAllQueues(t *testing.T) {
	failsOnRocketMQ(t, "it does not promise the newest first")
	s := onOwnCluster(t, rig.Eventful)
	s.client.CreateTopic(s.topic, 2, protocol.PermReadWrite)
	var replies []func() *remoting.Command
	for i := range 5000 {
		m := wire.Message{Topic: s.topic, Queue: int32(i % 2), Body: strconv.Itoa(i), Tag: strconv.Itoa(i % 1111)}
		replies = append(replies, s.client.Go(m.Request()))
	}
	for _, reply := range replies {
		s.client.Receipt(reply())
	}
	for most, bodies := range map[int]string{3: "4451 3340 2229", 64: "4451 3340 2229 1118 7"} {
		var got []string
		search := wire.With(wire.Query{Topic: s.topic, Key: "7", Max: most}.Request(), "indexType", "T")
		for rest, m := s.client.Do(search).Body, new(message.Message); len(rest) > 0; got = append(got, string(m.Body)) {
			var err error
			rest, err = m.Decode(rest)
			rig.Must(t, err)
		}
		want(t, "what is found", strings.Join(got, " "), bodies)
	}
}
