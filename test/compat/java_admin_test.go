package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// javaFields make an object of whatever class a method takes. Fields that are left out keep their defaults.
type javaFields map[string]any

// configureGroup creates or changes the scene's group.
func (s *javaScene) configureGroup(admin javaObject, config javaFields) {
	s.t.Helper()
	config["groupName"] = s.group
	admin.do("createAndUpdateSubscriptionGroupConfig", s.brokerAddr, config)
}

type (
	javaTopicConfig struct {
		ReadQueueNums, WriteQueueNums int
		Perm                          protocol.Perm
	}
	javaTopicList struct{ TopicList []string }
)

func (s *javaScene) listedTopic(admin javaObject) (_ javaTopicConfig, exists bool) {
	s.t.Helper()
	config, exists := javaGet[struct{ TopicConfigTable map[string]javaTopicConfig }](admin, "getAllTopicConfig", s.brokerAddr, javaTimeout).TopicConfigTable[s.topic]
	return config, exists
}

// untilRouted runs a step that changes a topic and checks the NameServer. On RocketMQ it is repeated
// until that holds, since a registration that was already on its way can undo the change.
func (s *javaScene) untilRouted(step func() error) {
	s.t.Helper()
	if onRocketMQ {
		rig.Eventually(s.t, step)
	} else {
		rig.Must(s.t, step())
	}
}

func TestJavaAdminManagesTopics(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		admin, cluster := s.javaAdmin(), s.clusterName()
		s.topic = newName("topic")
		for _, config := range []javaTopicConfig{{4, 4, protocol.PermReadWrite}, {8, 6, protocol.PermRead}} {
			s.untilRouted(func() error {
				admin.do("createAndUpdateTopicConfig", s.brokerAddr, javaFields{
					"topicName": s.topic, "readQueueNums": config.ReadQueueNums, "writeQueueNums": config.WriteQueueNums, "perm": config.Perm,
				})
				var route struct{ QueueDatas []javaTopicConfig }
				err := admin.Call(&route, "examineTopicRouteInfo", s.topic)
				if err == nil && !slices.Equal(route.QueueDatas, []javaTopicConfig{config}) {
					return fmt.Errorf("the route has %+v, want %+v", route.QueueDatas, config)
				}
				return err
			})
			listed, _ := s.listedTopic(admin)
			want(t, "the topic among all of the broker's", listed, config)
			want(t, "the topic alone", javaGet[javaTopicConfig](admin, "examineTopicConfig", s.brokerAddr, s.topic), config)
		}
		want(t, "whether it is listed", slices.Contains(javaGet[javaTopicList](admin, "fetchAllTopicList").TopicList, s.topic), true)
		want(t, "whether its cluster lists it", slices.Contains(javaGet[javaTopicList](admin, "fetchTopicsByCLuster", cluster).TopicList, s.topic), true)

		admin.do("deleteTopicInBroker", []string{s.brokerAddr}, s.topic)
		_, exists := s.listedTopic(admin)
		want(t, "whether the broker still has it", exists, false)
		s.untilRouted(func() error {
			if s.classPath == java.Client4 {
				admin.do("deleteTopicInNameServer", s.nameServers, s.topic, cluster)
			} else {
				admin.do("deleteTopicInNameServer", s.nameServers, cluster, s.topic)
			}
			if slices.Contains(javaGet[javaTopicList](admin, "fetchAllTopicList").TopicList, s.topic) {
				return fmt.Errorf("%s is still listed", s.topic)
			}
			return nil
		})
	})
}

func TestJavaAdminManagesGroups(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		type groupConfig struct {
			ConsumeEnable bool
			RetryMaxTimes int
		}
		admin := s.javaAdmin()
		listed := func() (groupConfig, bool) {
			all := javaGet[struct{ SubscriptionGroupTable map[string]groupConfig }](admin, "getAllSubscriptionGroup", s.brokerAddr, javaTimeout)
			config, exists := all.SubscriptionGroupTable[s.group]
			return config, exists
		}
		for _, config := range []groupConfig{{false, 5}, {true, 7}} {
			s.configureGroup(admin, javaFields{"consumeEnable": config.ConsumeEnable, "retryMaxTimes": config.RetryMaxTimes})
			got, _ := listed()
			want(t, "the group among all", got, config)
			want(t, "the group alone", javaGet[groupConfig](admin, "examineSubscriptionGroupConfig", s.brokerAddr, s.group), config)
		}

		s.fill("first", "second")
		admin.do("updateConsumeOffset", s.brokerAddr, s.group, s.queue(0), 1)
		want(t, "the offset", s.groupOffset(), 1)
		const withOffsets = true
		admin.do("deleteSubscriptionGroup", s.brokerAddr, s.group, withOffsets)
		_, exists := listed()
		want(t, "whether the group is still listed", exists, false)
		if !onRocketMQ || s.classPath != java.Client4 { // It no longer knows the name that 4.9 has for this option.
			want(t, "the offset afterwards", s.groupOffset(), 0)
		}
	})
}

func TestJavaAdminShowsProgress(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		s.createRetryTopic() // by whose route the library finds a group's brokers
		s.fill("first", "second")
		inbox := s.javaConsumer(s.group)
		inbox.wantSequence("first", "second")
		s.awaitGroupOffset(2)
		inbox.do("shutdown")
		s.fill("third")
		admin, stored := s.javaAdmin(), s.client.Read(wire.Pull{Topic: s.topic})

		type queueStats struct{ MinOffset, MaxOffset, LastUpdateTimestamp int64 }
		topic := javaGet[struct{ OffsetTable java.ByQueue[queueStats] }](admin, "examineTopicStats", s.topic)
		want(t, "the queue", topic.OffsetTable[s.queue(0)], queueStats{0, 3, stored[2].StoredAt})

		type progress struct{ BrokerOffset, ConsumerOffset, LastTimestamp int64 }
		for _, arguments := range [][]any{{s.group}, {s.group, s.topic}} {
			group := javaGet[struct{ OffsetTable java.ByQueue[progress] }](admin, "examineConsumeStats", arguments...)
			want(t, "the group's progress", group.OffsetTable[s.queue(0)], progress{3, 2, stored[1].StoredAt})
		}
		wantSame(t, "the topic's groups", javaGet[struct{ GroupList []string }](admin, "queryTopicConsumeByWho", s.topic).GroupList, []string{s.group})
	})
}

func TestJavaAdminShowsConnections(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		type connections struct {
			ConnectionSet             []struct{ ClientID, ClientAddr, Language string }
			SubscriptionTable         map[string]struct{ SubString string }
			ConsumeType, MessageModel string
		}
		wantOnly := func(got connections, client javaObject) {
			t.Helper()
			want(t, "the number of connections", len(got.ConnectionSet), 1)
			c := got.ConnectionSet[0]
			want(t, "id and language", [2]string{c.ClientID, c.Language}, [2]string{javaGet[string](client, "buildMQClientId"), "JAVA"})
			wantMention(t, "the address", c.ClientAddr, ":")
		}
		s.createRetryTopic()
		admin, producer := s.javaAdmin(), s.javaProducer()
		s.introduce(producer)
		wantOnly(javaGet[connections](admin, "examineProducerConnectionInfo", s.group, s.topic), producer)

		s.fillTagged("paid")
		inbox := s.listen(s.construct(java.PushConsumer, s.group), javaConcurrently, "paid")
		inbox.wantSequence("[paid]")
		got := javaGet[connections](admin, "examineConsumerConnectionInfo", s.group)
		wantOnly(got, inbox.javaObject)
		want(t, "kind, model and filter", [3]string{got.ConsumeType, got.MessageModel, got.SubscriptionTable[s.topic].SubString},
			[3]string{protocol.ConsumePush, protocol.Clustering, "paid"})

		const withStacks = false
		info := javaGet[struct{ MqTable java.ByQueue[struct{}] }](admin, "getConsumerRunningInfo", s.group, got.ConnectionSet[0].ClientID, withStacks)
		_, reads := info.MqTable[s.queue(0)]
		want(t, "whether the consumer says that it reads the queue", reads, true)

		inbox.do("shutdown")
		admin.wantThrown("CODE: 206", "examineConsumerConnectionInfo", s.group)
	})
}

func TestJavaAdminShowsTheCluster(t *testing.T) {
	inEachJava(t, func(t *testing.T, s *javaScene) {
		admin, broker := s.javaAdmin(), s.route(s.topic).Brokers[0]
		info := javaGet[struct {
			BrokerAddrTable  map[string]struct{ BrokerAddrs map[string]string }
			ClusterAddrTable map[string][]string
		}](admin, "examineBrokerClusterInfo")
		wantSame(t, "the cluster's brokers", info.ClusterAddrTable[broker.Cluster], []string{broker.Name})
		want(t, "the master", info.BrokerAddrTable[broker.Name].BrokerAddrs["0"], s.brokerAddr)

		// RocketMQ has no rates in its first seconds.
		sampled := func(stats struct{ Table map[string]string }) bool {
			return strings.TrimSpace(stats.Table["putTps"]) != ""
		}
		stats := javaAwait(admin, sampled, "fetchBrokerRuntimeStats", s.brokerAddr).Table
		want(t, "whether the version is one of 5", strings.HasPrefix(stats["brokerVersionDesc"], "V5_"), true)
		for _, name := range []string{"putTps", "getTransferredTps", "commitLogDiskRatio", "earliestMessageTimeStamp"} {
			var number float64
			if _, err := fmt.Sscan(stats[name], &number); err != nil {
				t.Errorf("%s is %q, want a number", name, stats[name])
			}
		}
	})
}
