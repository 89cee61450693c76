package protocol

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/escrowmq/escrowmq/internal/message"
)

// Message describes a stored message to an operator.
type Message struct {
	MessageID  string            `json:"messageId"`
	OffsetID   string            `json:"offsetId"`
	Topic      string            `json:"topic"`
	QueueID    int32             `json:"queueId"`
	Offset     *int64            `json:"offset,omitempty"` // if it is in its queue
	Tag        string            `json:"tag,omitempty"`
	Keys       string            `json:"keys,omitempty"`
	StoredAt   int64             `json:"storedAt"`
	Due        int64             `json:"due,omitempty"`
	Sender     string            `json:"sender"`
	Properties map[string]string `json:"properties"`

	// The body, or its beginning if Truncated, is in Text if it is UTF-8 and otherwise in Binary.
	BodyBytes int    `json:"bodyBytes"`
	Text      string `json:"body,omitempty"`
	Binary    []byte `json:"bodyBase64,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// Describe returns what an operator is shown of a message, with up to limit bytes of its body. It may be kept.
func Describe(m *message.Message, offsetID string, limit int) Message {
	d := Message{
		OffsetID: offsetID, Topic: strings.Clone(m.Topic), QueueID: m.QueueID, StoredAt: m.StoredAt, Sender: m.BornHost.String(),
		Properties: message.Properties(strings.Clone(string(m.Properties))).Map(),
	}
	d.MessageID, d.Tag, d.Keys = d.Properties[message.PropertyID], d.Properties[message.PropertyTag], strings.TrimSpace(d.Properties[message.PropertyKeys])
	d.setBody(m, limit)
	return d
}

// setBody fills in up to limit bytes of a message's body, as its sender's application gave it if that can be had.
func (d *Message) setBody(m *message.Message, limit int) {
	shown := message.Prefix{Limit: limit}
	length, err := m.WritePlainBody(&shown)
	if err != nil {
		shown.Bytes, length = slices.Clone(m.Body[:min(len(m.Body), limit)]), int64(len(m.Body))
	}
	d.BodyBytes, d.Truncated = int(length), int(length) > limit
	text := shown.Bytes
	for cut := 1; cut < utf8.UTFMax && d.Truncated && !utf8.Valid(text); cut++ { // The limit may have split a character.
		text = text[:len(text)-1]
	}
	if utf8.Valid(text) && (len(text) > 0 || len(shown.Bytes) == 0) {
		d.Text = string(text)
	} else {
		d.Binary = shown.Bytes
	}
}

// Preview returns up to so many characters of the body, or for one that is not text, its first bytes in hex.
func (d Message) Preview(characters int) string {
	shown, isCut := d.Text, d.Truncated
	if d.Binary != nil {
		shown, isCut = fmt.Sprintf("0x%.*x", characters/2, d.Binary), len(d.Binary) > characters/2
	} else if utf8.RuneCountInString(shown) > characters {
		shown, isCut = fmt.Sprintf("%.*s", characters, shown), true
	}
	if isCut {
		return shown + "…"
	}
	return shown
}

// MessageQuery is the body of ListMessages. Its times are those at which messages entered their queues.
type MessageQuery struct {
	Topic  string `json:"topic"`
	Since  int64  `json:"since,omitempty"`
	Until  int64  `json:"until,omitempty"`
	Before int64  `json:"before,omitempty"` // where the page before ended
}

// MessagePage is the reply to ListMessages: the newest first.
type MessagePage struct {
	Messages []Message     `json:"messages"`
	Next     *MessageQuery `json:"next,omitempty"` // the request that goes on, if there may be more
}

// TraceQuery is the body of Trace.
type TraceQuery struct {
	Key   string `json:"key"` // a business key, a message id or an offset id
	Topic string `json:"topic,omitempty"`
}

// Stories is the reply to Trace: the oldest first.
type Stories struct {
	Stories []Story `json:"stories"`
	More    bool    `json:"more,omitempty"` // older messages have the key too
}

// Story is what has happened to one message.
type Story struct {
	Message
	Outcome Outcome `json:"outcome"`
	Events  []Event `json:"events"`
	Groups  []Fate  `json:"groups"`
}

// Outcome says where a message has got to on the broker. An undecided one has its HalfState.
type Outcome string

// The outcomes of a message that is not undecided.
const (
	Queued     Outcome = "queued"
	Scheduled  Outcome = "scheduled"
	RolledBack Outcome = "rolled-back"
	Cancelled  Outcome = "cancelled"
	Duplicate  Outcome = "duplicate"
	Applied    Outcome = "applied" // it only cancelled timers
	Deleted    Outcome = "deleted" // by retention, or with its topic
)

// Event is a step of a Story.
type Event struct {
	Time   int64  `json:"time"`
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// Fate is what one consumer group has done with a message.
type Fate struct {
	Group  string    `json:"group"`
	State  FateState `json:"state"`
	Detail string    `json:"detail"`
}

// FateState names a kind of Fate.
type FateState string

// The kinds of Fate.
const (
	FateWaiting   FateState = "waiting"
	FateInFlight  FateState = "in-flight"
	FateConsumed  FateState = "consumed"
	FateFiltered  FateState = "filtered-out"
	FateSkipped   FateState = "skipped"
	FatePassed    FateState = "passed" // but whether it was consumed cannot be told
	FateRetrying  FateState = "retrying"
	FateDead      FateState = "dead"
	FatePurged    FateState = "purged"
	FateBroadcast FateState = "broadcast"
)
