package protocol

// Registration is the body of RegisterBroker and UnregisterBroker.
//
// A connection's first registration is Complete. Later ones list only the topics that changed,
// and with none they just renew the broker's lease.
type Registration struct {
	Broker   BrokerInfo `json:"broker"`
	Complete bool       `json:"complete,omitempty"`
	Topics   []Topic    `json:"topics,omitempty"`
}

// BrokerInfo is what a broker says of itself.
type BrokerInfo struct {
	Cluster string `json:"cluster"`
	Name    string `json:"brokerName"`
	ID      int64  `json:"brokerId"`
	Address string `json:"address"`
	// AutoCreateQueues is the most queues that it gives a topic that it creates for a send; 0 if it does not.
	AutoCreateQueues int32 `json:"autoCreateQueues"`
}

// DefaultQueues is how many queues stock producers ask for when a send creates their topic.
const DefaultQueues = 4
