package protocol

// Registration is the body of RegisterBroker and UnregisterBroker.
//
// A registration is Complete when it is a connection's first, or its BrokerInfo has changed. Others list
// only the topics that changed, and with none they just renew the broker's lease.
type Registration struct {
	Broker   BrokerInfo `json:"broker"`
	Complete bool       `json:"complete,omitempty"`
	Topics   []Topic    `json:"topics,omitempty"`
	Deleted  []string   `json:"deleted,omitempty"`
}

// BrokerInfo is what a broker says of itself.
type BrokerInfo struct {
	Cluster     string `json:"cluster"`
	Name        string `json:"brokerName"`
	ID          int64  `json:"brokerId"`
	Address     string `json:"address"`
	PeerAddress string `json:"peerAddress"`
	// GroupAddress, if it is set, is the one address that clients are given for the whole group.
	GroupAddress string `json:"groupAddress,omitempty"`

	Group     string `json:"group"` // the random name of its group's history
	ReplicaID uint64 `json:"replicaId"`
	// Epoch and MasterTerm date the last master that it knew.
	Epoch      int64  `json:"epoch"`
	MasterTerm uint64 `json:"masterTerm"`
	IsMaster   bool   `json:"isMaster"`
	Draining   bool   `json:"draining,omitempty"`
	// Decided means that it has stopped while it was draining, with no open halves.
	Decided bool `json:"decided,omitempty"`

	// AutoCreateQueues is the most queues that it gives a topic that it creates for a send; 0 if it does not.
	AutoCreateQueues int32 `json:"autoCreateQueues"`
}

// BrokerList is the reply to ListBrokers, whose field "brokerName" may narrow it, and to RegisterBroker.
type BrokerList struct {
	Brokers []ListedBroker `json:"brokers"` // by name and id
	// Stock lists the groups of RocketMQ's brokers. They are kept apart, since they know none of EscrowMQ's own requests.
	Stock []StockGroup `json:"stock,omitempty"`
}

// StockGroup is a master and slaves of RocketMQ that a NameServer has heard from in the last day.
type StockGroup struct {
	RouteBroker       // with the addresses of those that are live
	SendsStopped bool `json:"sendsStopped"`
}

// ListedBroker is a broker that a NameServer has heard from in the last day.
type ListedBroker struct {
	BrokerInfo
	Live bool `json:"live"`
}

// DefaultQueues is how many queues stock producers ask for when a send creates their topic.
const DefaultQueues = 4
