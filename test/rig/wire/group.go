package wire

import (
	"slices"
	"strings"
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
	c.joinConsumers(protocol.ConsumePush, group, topic, tags)
}

// JoinPullConsumers is JoinConsumers for a consumer that the broker cannot push to.
func (c *Client) JoinPullConsumers(group, topic, tags string) {
	c.t.Helper()
	c.joinConsumers(protocol.ConsumePull, group, topic, tags)
}

func (c *Client) joinConsumers(consumeType, group, topic, tags string) {
	c.t.Helper()
	var hashes []int32
	for tag := range strings.SplitSeq(tags, "||") {
		hashes = append(hashes, javaHash(strings.TrimSpace(tag)))
	}
	c.heartbeat("consumerDataSet", object{
		"groupName": group, "consumeType": consumeType,
		"messageModel": protocol.Clustering, "consumeFromWhere": protocol.FromLast,
		"subscriptionDataSet": []object{
			{"topic": topic, "subString": tags, "expressionType": protocol.ExpressionTag, "codeSet": hashes},
		},
	})
}

func (c *Client) heartbeat(list string, membership object) {
	c.t.Helper()
	c.Do(JSON(protocol.Heartbeat, object{"clientID": c.ID, list: []object{membership}}))
}

func javaHash(s string) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(s)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

// Members returns the client ids of a consumer group that has members, sorted.
func (c *Client) Members(group string) []string {
	c.t.Helper()
	var members protocol.MembersBody
	reply := c.Do(remoting.NewRequest(protocol.GroupMembers, nil, remoting.Text("consumerGroup", group)))
	rig.Must(c.t, protocol.DecodeBody(reply, &members))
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
