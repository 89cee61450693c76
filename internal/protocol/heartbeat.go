package protocol

import (
	"cmp"
	"slices"
)

// HeartbeatBody lists every group that a client belongs to.
type HeartbeatBody struct {
	ClientID  string     `json:"clientID"`
	Producers []Producer `json:"producerDataSet"`
	Consumers []Consumer `json:"consumerDataSet"`
}

// Producer is a client's membership of a producer group.
type Producer struct {
	Group string `json:"groupName"`
}

// Consumer is a client's membership of a consumer group.
type Consumer struct {
	Group         string         `json:"groupName"`
	Type          string         `json:"consumeType"`
	Model         string         `json:"messageModel"`
	From          string         `json:"consumeFromWhere"`
	Subscriptions []Subscription `json:"subscriptionDataSet"`
}

// Equal reports whether two consumers are alike, with their subscriptions in the same order.
func (c Consumer) Equal(other Consumer) bool {
	return c.Group == other.Group && c.Type == other.Type && c.Model == other.Model && c.From == other.From &&
		slices.Equal(c.Subscriptions, other.Subscriptions)
}

// Values of Consumer's fields.
const (
	ConsumePush = "CONSUME_PASSIVELY"
	ConsumePull = "CONSUME_ACTIVELY"

	Clustering   = "CLUSTERING"
	Broadcasting = "BROADCASTING"

	FromFirst = "CONSUME_FROM_FIRST_OFFSET"
	FromLast  = "CONSUME_FROM_LAST_OFFSET"
	FromTime  = "CONSUME_FROM_TIMESTAMP"
)

// Subscription is what a consumer wants of one topic. The tag hashes and the version that
// clients add are left out on purpose: Go and Java compute both differently.
type Subscription struct {
	Topic      string `json:"topic"`
	Expression string `json:"subString"`
	Type       string `json:"expressionType"` // empty means ExpressionTag
}

// CompareSubscriptions orders subscriptions by topic, and then by what they want of it.
func CompareSubscriptions(a, b Subscription) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Expression, b.Expression))
}

// Values of Subscription.Type.
const (
	ExpressionTag   = "TAG"
	ExpressionSQL92 = "SQL92"
)

// FilterQuery is the body of CheckFilter.
type FilterQuery struct {
	Subscription Subscription `json:"subscriptionData"`
}

// MembersBody is the reply to GroupMembers.
type MembersBody struct {
	ClientIDs []string `json:"consumerIdList"`
}
