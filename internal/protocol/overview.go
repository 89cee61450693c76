package protocol

import "time"

// OverviewQuery is the body of GetOverview.
type OverviewQuery struct {
	// Topic narrows it to one topic and the groups that read it, and adds their queues.
	Topic string `json:"topic,omitempty"`
	// Ages asks when each group's oldest unread message came, which takes a read for each queue that lags.
	Ages bool `json:"ages,omitempty"`
}

// Overview is the reply to GetOverview: one broker group at a glance.
type Overview struct {
	Time      int64           `json:"time"`
	Topics    []TopicStatus   `json:"topics"`
	Groups    []GroupStatus   `json:"groups"`
	Producers []ProducerGroup `json:"producerGroups"` // those with undecided messages
	Timers    int             `json:"timers"`
	NextDue   int64           `json:"nextDue,omitempty"`
	Disk      Disk            `json:"disk"`
	History   []Sample        `json:"history,omitempty"`
}

// SampleInterval is the time between two Samples.
const SampleInterval = 5 * time.Second

// Sample is a moment of a master's last quarter of an hour.
type Sample struct {
	Time            int64   `json:"time"`
	SentPerSecond   float64 `json:"sentPerSecond"`
	ServedPerSecond float64 `json:"servedPerSecond"`
	Lag             int64   `json:"lag"`
}

// Flow counts messages since the master took over.
type Flow struct {
	Messages  int64   `json:"messages"`
	Bytes     int64   `json:"bytes"`
	PerSecond float64 `json:"perSecond"` // over the last 10 to 20 s
}

// TopicStatus is a topic on one broker group.
type TopicStatus struct {
	Topic
	ExpiryMillis int64         `json:"expiryMillis,omitempty"`
	Messages     int64         `json:"messages"` // that its queues hold
	OpenHalves   int           `json:"openHalves"`
	Sent         Flow          `json:"sent"`
	Queues       []QueueStatus `json:"queues,omitempty"`
}

// Access puts the topic's permissions into words.
func (t TopicStatus) Access() string {
	return map[Perm]string{0: "none", PermRead: "read-only", PermWrite: "write-only", PermReadWrite: "read-write"}[t.Perm&PermReadWrite]
}

// QueueStatus is the extent of a queue.
type QueueStatus struct {
	ID       int32 `json:"queueId"`
	Oldest   int64 `json:"oldest"`
	End      int64 `json:"end"`
	NewestAt int64 `json:"newestAt,omitempty"`
}

// ProducerGroup sums up a producer group's undecided messages.
type ProducerGroup struct {
	Group     string `json:"group"`
	Open      int    `json:"open"` // the next two included
	Parked    int    `json:"parked"`
	Late      int    `json:"lateCommits"`
	OldestAt  int64  `json:"oldestAt"`
	Connected int    `json:"connected"`
	// Unanswered counts the checks that have had no answer since the last that had one.
	Unanswered int `json:"unansweredChecks"`
}

// Disk is the state of a master's volume.
type Disk struct {
	FreeBytes    int64 `json:"freeBytes"`
	TotalBytes   int64 `json:"totalBytes"`
	ReserveBytes int64 `json:"reserveBytes"` // sends are refused with less than this free
	LogBytes     int64 `json:"logBytes"`
	OldestAt     int64 `json:"oldestAt,omitempty"` // of the messages in queues
	// Holders are what keeps retention from deleting segments that are due.
	Holders []Unread `json:"holders,omitempty"`
}
