package protocol

// Names that stock clients rely on.
const (
	// AutoCreateTopic is the route that a producer uses when its own topic has none.
	AutoCreateTopic = "TBW102"
	// RetryPrefix and a group's name make the topic of that group's retries.
	RetryPrefix = "%RETRY%"
	// DeadLetterPrefix and a group's name make the topic of that group's dead letters.
	DeadLetterPrefix = "%DLQ%"
	// TraceTopic is where clients send their traces.
	TraceTopic = "RMQ_SYS_TRACE_TOPIC"
	// ReplySuffix and a cluster's name make the route by which replies are sent.
	ReplySuffix = "_REPLY_TOPIC"
)

// MasterID is the broker id under which routes list a group's master.
const MasterID int64 = 0

// Perm says what clients may do with a topic.
type Perm int32

// The bits of Perm.
const (
	PermInherit Perm = 1 // topics may be auto-created from this one
	PermWrite   Perm = 2
	PermRead    Perm = 4

	PermReadWrite = PermRead | PermWrite
)

// Route is the body of the reply to GetRoute. The stock Go client picks it apart as text,
// so it must be compact JSON with both lists present and sorted by broker name.
type Route struct {
	Brokers       []RouteBroker `json:"brokerDatas"`
	Queues        []RouteQueues `json:"queueDatas"`
	FilterServers struct{}      `json:"filterServerTable"`
}

// RouteBroker lists the addresses of one broker group by broker id.
type RouteBroker struct {
	Cluster   string           `json:"cluster"`
	Name      string           `json:"brokerName"`
	Addresses map[int64]string `json:"brokerAddrs"`
}

// RouteQueues is one broker group's share of a topic.
type RouteQueues struct {
	BrokerName  string `json:"brokerName"`
	ReadQueues  int32  `json:"readQueueNums"`
	WriteQueues int32  `json:"writeQueueNums"`
	Perm        Perm   `json:"perm"`
	SysFlag     int32  `json:"topicSysFlag"`
}

// ClusterBody is the reply to ClusterInfo.
type ClusterBody struct {
	Brokers  map[string]RouteBroker `json:"brokerAddrTable"`  // by name
	Clusters map[string][]string    `json:"clusterAddrTable"` // the brokers' names
}

// TopicList is the reply to ListTopics, TopicsOfCluster and TopicsOfGroup.
type TopicList struct {
	Topics []string `json:"topicList"`
}

// Topic is a topic's settings on one broker group.
type Topic struct {
	Name        string `json:"topicName"`
	ReadQueues  int32  `json:"readQueueNums"`
	WriteQueues int32  `json:"writeQueueNums"`
	Perm        Perm   `json:"perm"`
}
