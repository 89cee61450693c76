package protocol

import "slices"

// The bodies of EscrowMQ's own administrative requests. Times are epoch milliseconds.

// OperatorField names the person behind a request, for the log and for messages' stories.
const OperatorField = "operator"

// GroupRef is the body of GetGroup and ReleaseGroup.
type GroupRef struct {
	Group string `json:"group"`
	Topic string `json:"topic,omitempty"` // narrows ReleaseGroup
}

// GroupSettings is the body of UpdateGroup. What is left out goes back to its default.
type GroupSettings struct {
	Group string `json:"group"`
	// RetryDelays are the waits before each retry, in milliseconds; the last one repeats.
	RetryDelays []int64 `json:"retryDelaysMillis,omitempty"`
	// MaxRetries overrides what consumers ask for.
	MaxRetries *int32 `json:"maxRetries,omitempty"`
	// Paused keeps the group's consumers from getting messages.
	Paused bool `json:"paused,omitempty"`
	// InOrder makes every pop of the group an ordered one.
	InOrder bool `json:"inOrder,omitempty"`
}

// GroupStatus is the reply to GetGroup.
type GroupStatus struct {
	GroupSettings
	Members []GroupMember `json:"members"`
	Flags   []Flag        `json:"flags"`

	Broadcasts bool       `json:"broadcasts,omitempty"` // so that its members keep their own offsets
	Topics     []Progress `json:"topics"`

	Lag             int64 `json:"lag"` // messages from its offsets to the queues' ends
	DeadLetters     int   `json:"deadLetters"`
	Handoffs        int   `json:"handoffs"`        // messages on their way to the member that wants them
	DiscardedUnread int64 `json:"discardedUnread"` // by retention
	FilterErrors    int64 `json:"filterErrors"`    // since the broker started
}

// FlagKinds returns the kinds of the group's flags, each once.
func (s *GroupStatus) FlagKinds() (kinds []FlagKind) {
	for _, flag := range s.Flags {
		if !slices.Contains(kinds, flag.Kind) {
			kinds = append(kinds, flag.Kind)
		}
	}
	return kinds
}

// Progress is how far a group has got in a topic.
type Progress struct {
	Topic  string `json:"topic"`
	Lag    int64  `json:"lag"`
	Served Flow   `json:"served"`
	// StillSince is the earliest time from which it has not moved in a queue that has more, or 0.
	StillSince     int64        `json:"stillSince,omitempty"`
	OldestUnreadAt int64        `json:"oldestUnreadAt,omitempty"`
	Queues         []QueuePlace `json:"queues,omitempty"`
}

// QueuePlace is where a group is in a queue.
type QueuePlace struct {
	ID             int32 `json:"queueId"`
	Offset         int64 `json:"offset"`
	End            int64 `json:"end"`
	Lag            int64 `json:"lag"`
	OldestUnreadAt int64 `json:"oldestUnreadAt,omitempty"`
}

// GroupMember is a live member of a consumer group.
type GroupMember struct {
	ClientID      string         `json:"clientId"`
	Address       string         `json:"address"`
	Subscriptions []Subscription `json:"subscriptions"`
}

// Flag is something about a group that needs an operator's attention.
type Flag struct {
	Kind   FlagKind `json:"kind"`
	Detail string   `json:"detail"`
}

// FlagKind names a kind of Flag.
type FlagKind string

// The kinds of Flag.
const (
	FlagBadFilter         FlagKind = "bad-filter"
	FlagFiltersDiffer     FlagKind = "filters-differ"
	FlagTopicsDiffer      FlagKind = "topics-differ"
	FlagDuplicateClientID FlagKind = "duplicate-client-id"
	FlagHoldsSegments     FlagKind = "holds-segments"
	FlagPaused            FlagKind = "paused"
)

// DeadLetterQuery is the body of ListDeadLetters, ReplayDeadLetters and PurgeDeadLetters.
type DeadLetterQuery struct {
	Group string `json:"group"`
	Key   string `json:"key,omitempty"`   // a business key, a message id or a letter's offset id
	Since int64  `json:"since,omitempty"` // died at or after
	Until int64  `json:"until,omitempty"` // died at or before; by default, now
	After int64  `json:"after,omitempty"` // where the page before ended
	Limit int    `json:"limit,omitempty"` // on this page's letters
}

// DeadLetterPage is the reply to those: the letters that were listed, replayed or purged.
type DeadLetterPage struct {
	Letters []DeadLetter     `json:"letters"`
	Next    *DeadLetterQuery `json:"next,omitempty"` // the request that goes on, if there is more
}

// DeadLetter describes a message that a group could not consume.
type DeadLetter struct {
	MessageID string    `json:"messageId"`
	OffsetID  string    `json:"offsetId"` // of this letter alone
	Topic     string    `json:"topic"`    // that it was sent to
	Tag       string    `json:"tag,omitempty"`
	Keys      string    `json:"keys,omitempty"`
	BodyBytes int       `json:"bodyBytes"`
	DiedAt    int64     `json:"diedAt"`
	Reason    string    `json:"reason"`
	Failures  int32     `json:"failures"`
	Attempts  []Attempt `json:"attempts"` // the failures that left a record, which those of a popped message do not
}

// Attempt is one failure to consume a message.
type Attempt struct {
	Time   int64  `json:"time"`
	Client string `json:"client"`
}

// HalfQuery is the body of ListHalves and Recheck.
type HalfQuery struct {
	Group string    `json:"group,omitempty"` // of producers; by default all
	Key   string    `json:"key,omitempty"`   // a business key, a message id or an offset id
	State HalfState `json:"state,omitempty"`
	// Database, if it is set, selects the halves that sqltx has sent for the database with that id.
	Database string `json:"database,omitempty"`
	After    int64  `json:"after,omitempty"` // where the page before ended
}

// HalfState says what an undecided message waits for.
type HalfState string

// The states.
const (
	HalfOpen        HalfState = "open"
	HalfProvisional HalfState = "provisional" // a check said to roll it back, and will be repeated
	HalfParked      HalfState = "parked"      // checks have failed to settle it
	HalfLate        HalfState = "late-commit" // it was committed after its final rollback, and waits for an operator
)

// HalfPage is the reply to ListHalves.
type HalfPage struct {
	Halves []OpenHalf `json:"halves"`
	Next   *HalfQuery `json:"next,omitempty"` // the request that goes on, if there is more
}

// OpenHalf describes a message whose transaction has not been decided.
type OpenHalf struct {
	Message
	Group  string    `json:"group"`
	State  HalfState `json:"state"`
	Checks int       `json:"checks"` // that this master has sent
}

// Rechecked is the reply to Recheck.
type Rechecked struct {
	Count int `json:"rechecked"`
}

// TimerQuery is the body of CancelTimers, which needs a topic and a key, and of ListTimers.
type TimerQuery struct {
	Topic string `json:"topic"`
	Key   string `json:"key"` // a business key, a message id or an offset id
	// FromDue and FromID say where the page before ended.
	FromDue int64 `json:"fromDue,omitempty"`
	FromID  int64 `json:"fromId,omitempty"`
}

// TimerPage is the reply to ListTimers.
type TimerPage struct {
	Timers []Message   `json:"timers"`
	Next   *TimerQuery `json:"next,omitempty"` // the request that goes on, if there may be more
}

// CancelledTimers is the reply to CancelTimers. None means that it was too late.
type CancelledTimers struct {
	Count int `json:"cancelled"`
}

// TopicExpiry is the body of SetTopicExpiry.
type TopicExpiry struct {
	Topic  string `json:"topic"`
	Millis int64  `json:"expiryMillis"` // 0 for never
}

// DirectResult is a consumer's reply to ConsumeDirectly.
type DirectResult struct {
	Result  any            `json:"consumeResult"` // a name from Java, a number from Go
	Failure *DirectFailure `json:"failure,omitempty"`
}

// DirectFailure is what the SDK asks for a message that it could not consume.
type DirectFailure struct {
	Final       bool   `json:"final"`
	DelayMillis int64  `json:"delayMillis"` // negative for the broker's schedule
	MaxRetries  int32  `json:"maxRetries"`  // negative for the broker's number
	Error       string `json:"error"`
}

// Succeeded reports whether the message was consumed.
func (r DirectResult) Succeeded() bool { return r.Result == "CR_SUCCESS" || r.Result == 0.0 }
