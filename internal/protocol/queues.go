package protocol

import "fmt"

// QueueRef is a queue as it is named in bodies.
type QueueRef struct {
	BrokerName string `json:"brokerName"`
	ID         int32  `json:"queueId"`
	Topic      string `json:"topic"`
}

// LeaseBody is the body of LockQueues and UnlockQueues.
type LeaseBody struct {
	Group    string     `json:"consumerGroup"`
	ClientID string     `json:"clientId"`
	Queues   []QueueRef `json:"mqSet"`
}

// Granted is the reply to LockQueues.
type Granted struct {
	Queues []QueueRef `json:"lockOKMQSet"`
}

// The ways to consume a topic.
const (
	ModePull = "PULL"
	ModePop  = "POP"
)

// AnyQueue is the queue id with which a pop leaves the choice to the broker.
const AnyQueue int32 = -1

// ModeBody is the body of SetConsumeMode.
type ModeBody struct {
	Topic string `json:"topic"`
	Group string `json:"consumerGroup"`
	Mode  string `json:"mode"`
}

// AssignmentQuery is the body of Assignment.
type AssignmentQuery struct {
	Topic    string `json:"topic"`
	Group    string `json:"consumerGroup"`
	ClientID string `json:"clientId"`
	Strategy string `json:"strategyName"`
	Model    string `json:"messageModel"`
}

// Assignments is the reply to Assignment.
type Assignments struct {
	Assigned []Assigned `json:"messageQueueAssignments"`
}

// Assigned is a queue that a consumer is to read, and how.
type Assigned struct {
	Queue QueueRef `json:"messageQueue"`
	Mode  string   `json:"mode"`
}

// QueueTable is a map with queues as its keys. Clients want those written as objects, which is not JSON;
// and the stock Go client picks the text apart, so it has no white space.
type QueueTable struct {
	rows []byte
}

// Add adds a row.
func (t *QueueTable) Add(queue QueueRef, value any) {
	if len(t.rows) > 0 {
		t.rows = append(t.rows, ',')
	}
	t.rows = fmt.Appendf(t.rows, "%s:%s", EncodeBody(queue), EncodeBody(value))
}

// Body returns the body of OffsetsWereReset, or of the reply to ResetOffsets.
func (t *QueueTable) Body() []byte { return fmt.Appendf(nil, `{"offsetTable":{%s}}`, t.rows) }

// BodyWithRate returns the reply to TopicStats or GroupStats.
func (t *QueueTable) BodyWithRate(name string, perSecond float64) []byte {
	return fmt.Appendf(nil, `{%q:%.2f,"offsetTable":{%s}}`, name, perSecond, t.rows)
}
