package protocol

// Bits of a pull's "sysFlag" field.
const (
	PullCommitsOffset int32 = 1 // store "commitOffset" as the group's offset
	PullMayWait       int32 = 2 // hold the pull while there is nothing to return
	PullHasFilter     int32 = 4 // use "subscription" rather than the heartbeat's
)

// RepeatedField marks a pull that a broker has put to the master again, so that its "commitOffset" is stale.
const RepeatedField = "repeated"

// Values of EndTransaction's "commitOrRollback" field.
const (
	TransactionUnknown  int32 = 0
	TransactionCommit   int32 = 8
	TransactionRollback int32 = 12
)
