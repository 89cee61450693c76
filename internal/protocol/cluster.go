package protocol

// The bodies of the requests that look after a broker group.

// BrokerStatus is the reply to GetBrokerStatus, Switchover, Promote and RemoveSlave: one broker's view of its group.
type BrokerStatus struct {
	Name     string `json:"brokerName"`
	BrokerID int64  `json:"brokerId"`
	// MasterID is the brokerId of the group's master, or nil if this broker knows of none.
	MasterID    *int64         `json:"masterId"`
	Epoch       int64          `json:"epoch"`
	Term        uint64         `json:"term"`
	AsyncSlaves bool           `json:"asyncSlaves"`
	Members     []MemberStatus `json:"members"`
	// LogEnd is the position up to which this broker has the log.
	LogEnd int64 `json:"logEnd"`
	// HasEveryWrite means that promoting this broker by force would lose nothing that was acknowledged.
	HasEveryWrite bool `json:"hasEveryWrite"`
	// DiskRoomBytes is how far its free space is above its reserve, or nil if that cannot be measured.
	DiskRoomBytes *int64 `json:"diskRoomBytes,omitempty"`
}

// MemberStatus is one broker of a group. Only the master's word on the last three counts.
type MemberStatus struct {
	BrokerID int64  `json:"brokerId"`
	Address  string `json:"address"`
	Voter    bool   `json:"voter"`
	Alive    bool   `json:"alive"`
	CaughtUp bool   `json:"caughtUp"`
	Behind   uint64 `json:"entriesBehind"`
}

// MemberChange is the body of Switchover and RemoveSlave, which go to the master, and of Promote,
// which goes to the broker to be promoted.
type MemberChange struct {
	// BrokerID is the slave meant. A Switchover without one lets the master choose.
	BrokerID *int64 `json:"brokerId,omitempty"`
	// AcceptLoss lets a Promote go ahead on a broker that may lack acknowledged writes.
	AcceptLoss bool `json:"acceptLoss,omitempty"`
	// DryRun makes the checks and changes nothing. After a Switchover's, MasterID is the would-be successor.
	DryRun bool `json:"dryRun,omitempty"`
}

// DrainRequest is the body of Drain. A draining broker group is offered to consumers only, but takes what is still sent to it.
type DrainRequest struct {
	Draining *bool `json:"draining,omitempty"` // nil just asks
}

// DrainStatus is the reply to Drain: what the group still holds.
type DrainStatus struct {
	Draining    bool    `json:"draining"`
	QuietMillis int64   `json:"quietMillis"` // since the last send, or since this master took over
	Topics      []Topic `json:"topics"`
	// Unread lists what is left to read. A topic that no group reads is listed with no group.
	Unread      []Unread `json:"unread"`
	Enqueued    int64    `json:"enqueued"` // the sum of the queues' ends
	OpenHalves  int      `json:"openHalves"`
	Timers      int      `json:"timers"`
	NextDue     int64    `json:"nextDue,omitempty"` // of the first timer
	DeadLetters int      `json:"deadLetters"`
	Handoffs    int      `json:"handoffs"`
}

// Unread names a topic that has messages which a group has yet to read.
type Unread struct {
	Group string `json:"group"`
	Topic string `json:"topic"`
}
