package protocol

// The bodies that RocketMQ's admin libraries send and read.

// GroupConfig is a consumer group's settings, as far as they mean something here.
type GroupConfig struct {
	Group      string `json:"groupName"`
	Enabled    bool   `json:"consumeEnable"`
	InOrder    bool   `json:"consumeMessageOrderly"`
	MaxRetries int32  `json:"retryMaxTimes"`

	// These are the same for every group.
	FromMin     bool  `json:"consumeFromMinEnable"`
	Broadcast   bool  `json:"consumeBroadcastEnable"`
	Notify      bool  `json:"notifyConsumerIdsChangedEnable"`
	RetryQueues int32 `json:"retryQueueNums"`
}

// GroupConfigTable is the reply to GroupConfigs.
type GroupConfigTable struct {
	Groups  map[string]GroupConfig `json:"subscriptionGroupTable"`
	Version DataVersion            `json:"dataVersion"`
}

// TopicConfigTable is the reply to TopicConfigs.
type TopicConfigTable struct {
	Topics  map[string]Topic `json:"topicConfigTable"`
	Version DataVersion      `json:"dataVersion"`
}

// DataVersion is how a library sees that a table changed between its pages. Here there is only one page.
type DataVersion struct {
	Time    int64 `json:"timestamp"`
	Counter int32 `json:"counter"`
}

// GroupList is the reply to GroupsOfTopic.
type GroupList struct {
	Groups []string `json:"groupList"`
}

// QueueStats is a row of the reply to TopicStats.
type QueueStats struct {
	Oldest   int64 `json:"minOffset"`
	End      int64 `json:"maxOffset"`
	LastTime int64 `json:"lastUpdateTimestamp"`
}

// QueueProgress is a row of the reply to GroupStats.
type QueueProgress struct {
	End      int64 `json:"brokerOffset"`
	Consumed int64 `json:"consumerOffset"`
	Pulled   int64 `json:"pullOffset"`
	LastTime int64 `json:"lastTimestamp"` // of the last message consumed
}

// Connections is the reply to ProducerConnections and, with all its fields, to ConsumerConnections.
type Connections struct {
	Connections   []Connection                `json:"connectionSet"`
	Subscriptions map[string]SubscriptionInfo `json:"subscriptionTable,omitempty"`
	Type          string                      `json:"consumeType,omitempty"`
	Model         string                      `json:"messageModel,omitempty"`
	From          string                      `json:"consumeFromWhere,omitempty"`
}

// Connection is one client.
type Connection struct {
	ClientID string `json:"clientId"`
	Address  string `json:"clientAddr"`
	Language string `json:"language"`
	Version  int32  `json:"version"`
}

// SubscriptionInfo is a Subscription with the tags that it names.
type SubscriptionInfo struct {
	Subscription
	Tags []string `json:"tagsSet"`
}

// The kinds of Traffic. The key of the first is a topic, and that of the second is "topic@group".
const (
	TrafficSent   = "TOPIC_PUT_NUMS"
	TrafficServed = "GROUP_GET_NUMS"
)

// TrafficBody is the reply to Traffic.
type TrafficBody struct {
	Minute TrafficSpan `json:"statsMinute"`
	Hour   TrafficSpan `json:"statsHour"`
	Day    TrafficSpan `json:"statsDay"`
}

// TrafficSpan counts the messages of the last minute, hour or day.
type TrafficSpan struct {
	Messages  int64   `json:"sum"`
	PerSecond float64 `json:"tps"`
}

// ErrNoController is the answer to the requests for RocketMQ's controller.
var ErrNoController = Errorf(Unsupported, "EscrowMQ has no controller, since each broker group elects its own master: "+
	"see the replicas with 'escrowmq cluster status', and change the master with 'escrowmq cluster switchover'")

// RuntimeTable is the reply to RuntimeStats.
type RuntimeTable struct {
	Table map[string]string `json:"table"`
}
