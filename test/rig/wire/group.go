package wire

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// NoOffset is what GroupOffset returns when the broker says that it has none.
const NoOffset int64 = -1

// object is a JSON object. Package protocol's bodies lack fields that RocketMQ needs.
type object = map[string]any

// JoinProducers sends a heartbeat that lists one producer group and nothing else.
func (c *Client) JoinProducers(group string) {
	c.t.Helper()
	c.heartbeat("producerDataSet", object{"groupName": group})
}

// JoinConsumers sends a heartbeat that lists one push consumer and nothing else.
func (c *Client) JoinConsumers(group, topic, tags string) {
	c.t.Helper()
	c.Join(Member{Group: group, Topic: topic, Tags: tags})
}

// JoinPullConsumers is JoinConsumers for a consumer that the broker cannot push to.
func (c *Client) JoinPullConsumers(group, topic, tags string) {
	c.t.Helper()
	c.Join(Member{Group: group, Topic: topic, Tags: tags, Type: protocol.ConsumePull})
}

// Member is a consumer, as a heartbeat lists it. Only Group and Topic are needed.
type Member struct {
	Group, Topic, Tags string
	Type, Model, From  string // by default it is pushed to, shares the queues, and starts from the last
	Version            int64  // of its subscription
}

// Join sends a heartbeat that lists m and nothing else.
func (c *Client) Join(m Member) {
	c.t.Helper()
	var hashes []int32
	for tag := range strings.SplitSeq(m.Tags, "||") {
		hashes = append(hashes, JavaHash(strings.TrimSpace(tag)))
	}
	c.heartbeat("consumerDataSet", object{
		"groupName": m.Group, "consumeType": cmp.Or(m.Type, protocol.ConsumePush),
		"messageModel": cmp.Or(m.Model, protocol.Clustering), "consumeFromWhere": cmp.Or(m.From, protocol.FromLast),
		"subscriptionDataSet": []object{{
			"topic": m.Topic, "subString": cmp.Or(m.Tags, "*"), "expressionType": protocol.ExpressionTag,
			"codeSet": hashes, "subVersion": m.Version,
		}},
	})
}

func (c *Client) heartbeat(list string, membership object) {
	c.t.Helper()
	c.Do(JSON(protocol.Heartbeat, object{"clientID": c.ID, list: []object{membership}}))
}

// JavaHash is the hashCode of a Java string.
func JavaHash(s string) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(s)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

// Members returns the client ids of a consumer group that has members, sorted.
func (c *Client) Members(group string) []string {
	c.t.Helper()
	members := Ask[protocol.MembersBody](c, Request(protocol.GroupMembers, "consumerGroup", group))
	return slices.Sorted(slices.Values(members.ClientIDs))
}

// Notices returns how often the broker has said that a consumer group's members changed.
func (c *Client) Notices(group string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.notices[group]
}

// WriteOffset returns the request that stores a group's offset.
func WriteOffset(group, topic string, queue int32, offset int64) *remoting.Command {
	return queueRequest(protocol.WriteOffset, topic, queue,
		remoting.Text("consumerGroup", group), remoting.Int("commitOffset", offset))
}

// GroupOffset returns where a group should go on reading a queue, or NoOffset.
func (c *Client) GroupOffset(group, topic string, queue int32) int64 {
	c.t.Helper()
	reply := c.Call(queueRequest(protocol.ReadOffset, topic, queue, remoting.Text("consumerGroup", group)))
	if reply.Code == protocol.NotFound {
		return NoOffset
	}
	rig.Must(c.t, protocol.Refusal(reply))
	return c.number(reply, "offset")
}

// GroupConfig is a consumer group's settings, as RocketMQ's admin libraries know them.
type GroupConfig struct {
	Group      string `json:"groupName"`
	Enabled    bool   `json:"consumeEnable"`
	Ordered    bool   `json:"consumeMessageOrderly"`
	MaxRetries int32  `json:"retryMaxTimes"`
}

// Configure creates a consumer group, or replaces its settings.
func (c *Client) Configure(config GroupConfig) {
	c.t.Helper()
	config.MaxRetries = cmp.Or(config.MaxRetries, 16)
	c.Do(JSON(protocol.UpdateGroupConfig, config))
}

// Reset is a request to move a group's offsets in all queues of a topic to a time, or in one queue to an offset.
type Reset struct {
	Group, Topic string
	Time         time.Time // if zero, Queue and Offset count
	OnlyBack     bool
	Queue        int32
	Offset       int64
}

// End is the Time of a Reset that skips all that there is.
var End = time.UnixMilli(-1)

// Request returns the request that r stands for.
func (r Reset) Request() *remoting.Command {
	request := Request(protocol.ResetOffsets, "group", r.Group, "topic", r.Topic, "isForce", !r.OnlyBack)
	if r.Time.IsZero() {
		return With(request, "timestamp", 0, "queueId", r.Queue, "offset", r.Offset)
	}
	return With(request, "timestamp", r.Time.UnixMilli(), "queueId", -1, "offset", -1)
}

// Reset makes a reset that must succeed, and returns the new offsets by queue.
func (c *Client) Reset(r Reset) map[int32]int64 {
	c.t.Helper()
	return AskByQueue[int64](c, r.Request())
}

// SendBack is a consumer's request to be given a message again later.
type SendBack struct {
	Topic    string // that the message was sent to
	Group    string
	Position int64
	Level    int // of the delay; 0 for the group's schedule, or NoRetry
}

// NoRetry is the level that makes a message a dead letter at once.
const NoRetry = -1

// Request returns the request that s stands for.
func (s SendBack) Request() *remoting.Command {
	return remoting.NewRequest(protocol.SendBack, nil,
		remoting.Text("group", s.Group), remoting.Int("offset", s.Position), remoting.Int("delayLevel", s.Level),
		remoting.Text("originTopic", s.Topic), remoting.Int("maxReconsumeTimes", 16), remoting.Text("unitMode", "false"))
}
