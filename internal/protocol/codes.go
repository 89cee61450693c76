// Package protocol says what remoting frames mean: request and result codes, header
// fields and JSON bodies.
package protocol

// Requests to a broker, from producers and consumers.
const (
	Send           int32 = 10
	Pull           int32 = 11
	FindByKey      int32 = 12
	ReadOffset     int32 = 14
	WriteOffset    int32 = 15
	OffsetByTime   int32 = 29
	MaxOffset      int32 = 30
	MinOffset      int32 = 31
	OldestTime     int32 = 32
	FindByPosition int32 = 33
	Heartbeat      int32 = 34
	Unregister     int32 = 35
	SendBack       int32 = 36
	EndTransaction int32 = 37
	GroupMembers   int32 = 38
	LockQueues     int32 = 41
	UnlockQueues   int32 = 42
	CheckFilter    int32 = 46
	SendV2         int32 = 310 // Send with one-letter field names
	SendBatch      int32 = 320
	SendReply      int32 = 324
	SendReplyV2    int32 = 325
	LitePull       int32 = 361
	Recall         int32 = 370
	Assignment     int32 = 400

	Pop             int32 = 200050
	Ack             int32 = 200051
	ChangeInvisible int32 = 200053
	AckBatch        int32 = 200151
)

// Requests to a broker, from RocketMQ's admin libraries.
const (
	UpdateTopic         int32 = 17
	TopicConfigs        int32 = 21
	BrokerConfig        int32 = 26
	RuntimeStats        int32 = 28
	UpdateGroupConfig   int32 = 200
	GroupConfigs        int32 = 201
	TopicStats          int32 = 202
	ConsumerConnections int32 = 203
	ProducerConnections int32 = 204
	DeleteGroup         int32 = 207
	GroupStats          int32 = 208
	DeleteTopic         int32 = 215
	ResetOffsets        int32 = 222
	GroupsOfTopic       int32 = 300
	Traffic             int32 = 315
	TopicsOfGroup       int32 = 343
	TopicConfig         int32 = 351
	GetGroupConfig      int32 = 352
	SetConsumeMode      int32 = 401
)

// Requests that only RocketMQ's brokers answer, by which a migration learns what one holds.
const (
	AllGroupOffsets int32 = 43
	DelayOffsets    int32 = 45
	TimerCheckpoint int32 = 60
	ConsumeModes    int32 = 402
)

// Requests to RocketMQ's controller, from its admin libraries.
const (
	ElectMaster    int32 = 1002
	FindController int32 = 1005
	SyncState      int32 = 1006
)

// Requests from a broker, on the client's own connection.
const (
	CheckTransaction int32 = 39
	MembersChanged   int32 = 40
	OffsetsWereReset int32 = 220
	RunningInfo      int32 = 307 // an admin library asks the broker under the same code
	ConsumeDirectly  int32 = 309 // likewise
	PushReply        int32 = 326
)

// Requests to a NameServer.
const (
	PutValue        int32 = 100
	GetValue        int32 = 101
	DeleteValue     int32 = 102
	GetRoute        int32 = 105
	ClusterInfo     int32 = 106
	StopSends       int32 = 205
	ListTopics      int32 = 206
	DeleteRoute     int32 = 216
	TopicsOfCluster int32 = 224
	ResumeSends     int32 = 327
)

// Requests to a NameServer, from RocketMQ's brokers.
const (
	StockRegister      int32 = 103
	StockUnregister    int32 = 104
	StockRegisterTopic int32 = 217
	StockDataVersion   int32 = 322
	StockMembers       int32 = 901
	StockHeartbeat     int32 = 904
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
	ListTimers        int32 = 20031
	SetTopicExpiry    int32 = 20040

	GetBrokerStatus int32 = 20050
	Switchover      int32 = 20051
	Promote         int32 = 20052
	RemoveSlave     int32 = 20053
	Drain           int32 = 20054

	Publish     int32 = 20060
	Decide      int32 = 20061
	Settle      int32 = 20062
	EnsureTopic int32 = 20063

	ListHalves int32 = 20070
	Recheck    int32 = 20071

	GetOverview  int32 = 20080
	Trace        int32 = 20081
	ListMessages int32 = 20082

	Backup int32 = 20090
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
	ConsumerOffline  int32 = 206
	NoMessage        int32 = 208
	NothingToPop     int32 = 210
	IllegalOperation int32 = 604
)
