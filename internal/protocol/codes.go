// Package protocol says what remoting frames mean: request and result codes, header
// fields and JSON bodies. It does no I/O.
package protocol

// Requests to a broker.
const (
	Send           int32 = 10
	Pull           int32 = 11
	ReadOffset     int32 = 14
	WriteOffset    int32 = 15
	UpdateTopic    int32 = 17
	OffsetByTime   int32 = 29
	MaxOffset      int32 = 30
	MinOffset      int32 = 31
	Heartbeat      int32 = 34
	Unregister     int32 = 35
	SendBack       int32 = 36
	EndTransaction int32 = 37
	GroupMembers   int32 = 38
	LockQueues     int32 = 41
	CheckFilter    int32 = 46
	SendV2         int32 = 310 // Send with one-letter field names
	SendBatch      int32 = 320
	Recall         int32 = 370
)

// Requests from a broker, on the client's own connection.
const (
	CheckTransaction int32 = 39
	MembersChanged   int32 = 40
	ConsumeDirectly  int32 = 309
)

// Requests to a NameServer.
const (
	GetRoute int32 = 105
)

// EscrowMQ's own requests start at 20000, which RocketMQ leaves unused.
const (
	RegisterBroker   int32 = 20001
	UnregisterBroker int32 = 20002
	ListBrokers      int32 = 20003
	Relay            int32 = 20004 // from a broker that forwards for a client
	NotMaster        int32 = 20005 // to that broker, as a request or as a result: the body is a frame that was not read

	GetGroup          int32 = 20010
	UpdateGroup       int32 = 20011
	ReleaseGroup      int32 = 20012
	ListDeadLetters   int32 = 20020
	ReplayDeadLetters int32 = 20021
	PurgeDeadLetters  int32 = 20022
	CancelTimers      int32 = 20030
	SetTopicExpiry    int32 = 20040

	GetBrokerStatus int32 = 20050
	Switchover      int32 = 20051
	Promote         int32 = 20052
	RemoveSlave     int32 = 20053
	Drain           int32 = 20054
)

// Results.
const (
	Success          int32 = 0
	SystemError      int32 = 1
	Unsupported      int32 = 3
	IllegalMessage   int32 = 13 // stock producers give up
	Unavailable      int32 = 14 // stock producers try again
	NoPermission     int32 = 16
	NoTopic          int32 = 17
	NothingToPull    int32 = 19
	PullAgain        int32 = 20
	OffsetMoved      int32 = 21
	NotFound         int32 = 22
	BadSubscription  int32 = 23
	NoSubscription   int32 = 24
	NoGroup          int32 = 26
	BadParameter     int32 = 29
	IllegalOperation int32 = 604
)
