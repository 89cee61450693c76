package migrate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// The topics and groups in which RocketMQ keeps its own books.
const (
	halfTopic      = "RMQ_SYS_TRANS_HALF_TOPIC"
	halfGroup      = "CID_RMQ_SYS_TRANS"          // its offset is past the halves that have been decided, or copied to be checked again
	abandonedTopic = "TRANS_CHECK_MAX_TIME_TOPIC" // has the halves that ran out of checks
	delayTopic     = "SCHEDULE_TOPIC_XXXX"        // has a queue for each delay level
	timerTopic     = "rmq_sys_wheel_timer"
	popLogPrefix   = "rmq_sys_REVIVE_LOG_"      // a pop comes due here, by a timer, to be repeated unless it was acknowledged
	popLogGroup    = "CID_RMQ_SYS_REVIVE_GROUP" // its offset is that of the last pop that was dealt with
	popTag         = "ck"                       // tells a pop from an acknowledgement
	toolsGroup     = "TOOLS_CONSUMER"
)

// isInternal reports whether a topic is one that no consumer is meant to read.
func isInternal(topic string) bool {
	return strings.HasPrefix(topic, "rmq_sys_") || slices.Contains([]string{
		halfTopic, "RMQ_SYS_TRANS_OP_HALF_TOPIC", "RMQ_SYS_ROCKSDB_TRANS_HALF_TOPIC", "RMQ_SYS_ROCKSDB_TRANS_OP_HALF_TOPIC",
		delayTopic, "SELF_TEST_TOPIC", "OFFSET_MOVED_EVENT", "CHECKPOINT_TOPIC",
	}, topic)
}

// isBuiltIn reports whether a topic is one that brokers make for themselves.
func (m *master) isBuiltIn(topic string) bool {
	return isInternal(topic) || protocol.IsGroupTopic(topic) || slices.Contains([]string{
		protocol.AutoCreateTopic, protocol.TraceTopic, abandonedTopic, "BenchmarkTest", m.name, m.settings["brokerClusterName"], m.replyTopic(),
	}, topic)
}

func (m *master) replyTopic() string { return m.settings["brokerClusterName"] + protocol.ReplySuffix }

func isBuiltInGroup(group string) bool {
	return strings.HasPrefix(group, "CID_RMQ_SYS_") || strings.HasPrefix(group, "CID_ONSAPI_") ||
		slices.Contains([]string{toolsGroup, "FILTERSRV_CONSUMER", "SELF_TEST_C_GROUP", "CID_ONS-HTTP-PROXY"}, group)
}

// topicTable is RocketMQ's reply to TopicConfigs.
type topicTable struct {
	Topics map[string]struct {
		protocol.Topic
		Ordered    bool              `json:"order"`
		Attributes map[string]string `json:"attributes"`
	} `json:"topicConfigTable"`
	Static map[string]struct{} `json:"topicQueueMappingDetailMap"`
}

// check keeps a reply that was not understood from passing for that of an empty broker.
func (t *topicTable) check() error {
	if _, has := t.Topics[delayTopic]; !has {
		return errors.New("its list of topics lacks " + delayTopic + ", so it cannot be trusted")
	}
	return nil
}

func (t *topicTable) names() []string { return slices.Sorted(maps.Keys(t.Topics)) }

// offsetTable has each group's offsets in a topic, by "topic@group" and queue id.
type offsetTable map[string]map[int32]int64

func (t offsetTable) of(topic, group string) map[int32]int64 { return t[topic+"@"+group] }

func (m *master) offsets(ctx context.Context) (offsetTable, error) {
	var body struct {
		Table offsetTable `json:"offsetTable"`
	}
	err := m.ask(ctx, protocol.AllGroupOffsets, &body)
	return body.Table, err
}
