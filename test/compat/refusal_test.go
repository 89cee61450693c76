package compat

import (
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// badRequest must be refused with a code, and a remark that has a word.
type badRequest struct {
	*remoting.Command
	code    int32
	subject string
}

func (s *scene) wantRefused(client *wire.Client, requests []badRequest) {
	s.t.Helper()
	for _, bad := range requests {
		if reply := client.Call(bad.Command); reply.Code != bad.code || !strings.Contains(strings.ToLower(reply.Remark), strings.ToLower(bad.subject)) {
			s.t.Errorf("request %d with %v and the body %.80q got %v, want code %d and a remark on %q",
				bad.Code, bad.Fields, bad.Body, protocol.Refusal(reply), bad.code, bad.subject)
		}
	}
}

const vagueRefusals = "it accepts some of these, and answers others with a system error"

func TestRequestsThatLackTheirFieldsOrBodiesAreRefused(t *testing.T) {
	failsOnRocketMQ(t, vagueRefusals)
	s := onAnyCluster(t)
	each := func(subject string, body []byte, codes ...int32) (requests []badRequest) {
		for _, code := range codes {
			requests = append(requests, badRequest{remoting.NewRequest(code, body), protocol.BadParameter, subject})
		}
		return requests
	}
	s.wantRefused(s.client, each("field", nil,
		protocol.FindByKey, protocol.FindByPosition, protocol.OffsetByTime, protocol.OldestTime, protocol.LitePull,
		protocol.SendReply, protocol.SendReplyV2, protocol.Pop, protocol.Ack, protocol.ChangeInvisible,
		protocol.TopicStats, protocol.GroupStats, protocol.ConsumerConnections, protocol.ProducerConnections, protocol.RunningInfo,
		protocol.DeleteGroup, protocol.DeleteTopic, protocol.ResetOffsets, protocol.GroupsOfTopic, protocol.TopicsOfGroup,
		protocol.TopicConfig, protocol.GetGroupConfig, protocol.Traffic, protocol.ConsumeDirectly))
	s.wantRefused(s.nameServer(), each("field", nil, protocol.DeleteRoute, protocol.StopSends, protocol.ResumeSends,
		protocol.StockRegister, protocol.StockUnregister, protocol.StockRegisterTopic, protocol.StockDataVersion, protocol.StockMembers))
	for code, missing := range map[int32]string{
		protocol.LockQueues: "clientId", protocol.UnlockQueues: "clientId", protocol.Assignment: "topic",
		protocol.SetConsumeMode: "group", protocol.UpdateGroupConfig: "group", protocol.AckBatch: "nothing",
	} {
		s.wantRefused(s.client, append(each("JSON", []byte("{oops"), code), each(missing, []byte("{}"), code)...))
	}
}

func TestBadPopsAreRefused(t *testing.T) {
	failsOnRocketMQ(t, vagueRefusals)
	s := onAnyCluster(t)
	s.fill("out", "next")
	s.client.JoinConsumers(s.group, s.topic, "*")
	pop, out := s.pop().Request(), s.wantPopped(s.pop(), "out")[0]
	s.wantRefused(s.client, []badRequest{
		{wire.With(pop, "topic", "../orders"), protocol.BadParameter, "topic"},
		{wire.With(pop, "consumerGroup", "a/b"), protocol.BadParameter, "group"},
		{wire.With(pop, "queueId", 1), protocol.BadParameter, "queue"},
		{wire.With(pop, "maxMsgNums", "many"), protocol.BadParameter, "maxMsgNums"},
		{wire.With(pop, "invisibleTime", -1), protocol.BadParameter, "invisib"},
		{wire.With(pop, "invisibleTime", int64(1)<<62), protocol.BadParameter, "invisib"},
		{wire.With(pop, "expType", protocol.ExpressionSQL92, "exp", "amount >"), protocol.BadSubscription, "syntax"},
		{wire.With(out.Ack(), "offset", 99), protocol.NoMessage, "never popped"},
		{wire.With(out.Ack(), "offset", -1), protocol.NoMessage, "never popped"},
		{wire.With(out.Ack(), "queueId", 1), protocol.BadParameter, "queue"},
		{wire.With(out.Ack(), "extraInfo", "nonsense"), protocol.BadParameter, "nonsense"},
		{out.Hide(-time.Second), protocol.BadParameter, "invisib"},
		{wire.With(out.Hide(time.Second), "offset", 1), protocol.NoMessage, "never popped"},
		{s.modeRequest("PUSH"), protocol.BadParameter, "PUSH"},
		{s.assignmentRequest(s.client.ID, "BY_LOT"), protocol.BadParameter, "BY_LOT"},
	})
	s.client.Call(wire.With(out.Ack(), "offset", 1)) // Nobody has been given it, so it must not be skipped.
	s.wantPopped(s.pop(), "next")
	s.wantNothingToPop(s.pop(), 0)
}

func TestBadResetsAndLookupsAreRefused(t *testing.T) {
	failsOnRocketMQ(t, vagueRefusals)
	s := onAnyCluster(t)
	s.haveRead(3)
	reset, find, unknown := s.resetTo(1).Request(), wire.Query{Topic: s.topic, Key: "order-1"}.Request(), newName("unknown")
	s.wantRefused(s.client, []badRequest{
		{wire.With(reset, "group", unknown), protocol.NoGroup, unknown},
		{wire.With(reset, "topic", unknown), protocol.NoTopic, unknown},
		{wire.With(reset, "queueId", 1), protocol.BadParameter, "queue"},
		{wire.With(reset, "offset", 99), protocol.BadParameter, "99"},
		{wire.With(reset, "timestamp", "yesterday"), protocol.BadParameter, "timestamp"},
		{wire.With(find, "indexType", "T"), protocol.NotFound, "no such message"},
		{wire.Request(protocol.Traffic, "statsName", "WEATHER", "statsKey", s.topic), protocol.BadParameter, "WEATHER"},
		{wire.With(find, "beginTimestamp", "yesterday"), protocol.BadParameter, "beginTimestamp"},
		{wire.Request(protocol.FindByPosition, "offset", -1), protocol.NotFound, "no such message"},
		{wire.Request(protocol.TopicStats, "topic", unknown), protocol.NoTopic, unknown},
		{wire.JSON(protocol.UpdateGroupConfig, wire.GroupConfig{Group: "a/b"}), protocol.BadParameter, "group"},
	})
	want(t, "the group's offset", s.groupOffset(), 3)
}
