package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) assignmentRequest(clientID, strategy string) *remoting.Command {
	return wire.JSON(protocol.Assignment, map[string]string{
		"topic": s.topic, "consumerGroup": s.group, "clientId": clientID, "strategyName": strategy, "messageModel": protocol.Clustering,
	})
}

func (s *scene) modeRequest(mode string) *remoting.Command {
	return wire.JSON(protocol.SetConsumeMode, map[string]any{"topic": s.topic, "consumerGroup": s.group, "mode": mode, "popShareQueueNum": 0})
}

// awaitAssignment waits until a member is told to read just some queues, each written as its mode and its id.
func (s *scene) awaitAssignment(clientID, strategy, wanted string) {
	s.t.Helper()
	type assignment struct {
		MessageQueue wire.Queue
		Mode         string
	}
	rig.Eventually(s.t, func() error {
		var got []string
		reply := wire.Ask[struct{ MessageQueueAssignments []assignment }](s.client, s.assignmentRequest(clientID, strategy))
		for _, a := range reply.MessageQueueAssignments {
			want(s.t, "the topic", a.MessageQueue.Topic, s.topic)
			got = append(got, fmt.Sprint(a.Mode, " ", a.MessageQueue.ID))
		}
		slices.Sort(got)
		return same("the assignment", strings.Join(got, ", "), wanted)
	})
}

func TestBrokerAssignsQueuesAndTheMode(t *testing.T) {
	s := onAnyCluster(t)
	s.topic = s.newTopic(5)
	for _, id := range []string{"second", "first"} {
		member := s.dial()
		member.ID = id
		member.JoinConsumers(s.group, s.topic, "*")
	}
	s.awaitAssignment("first", "AVG", "PULL 0, PULL 1, PULL 2")
	s.awaitAssignment("second", "AVG", "PULL 3, PULL 4")
	s.awaitAssignment("second", "AVG_BY_CIRCLE", "PULL 1, PULL 3")

	s.client.Do(s.modeRequest("POP"))
	s.awaitAssignment("first", "AVG", "POP -1")
	s.awaitAssignment("second", "AVG", "POP -1")
	s.client.Do(s.modeRequest("PULL"))
	s.awaitAssignment("second", "AVG", "PULL 3, PULL 4")
}

func TestModeHasADefaultAndOutlivesAKill(t *testing.T) {
	s := onOwnCluster(t, rig.Settings{"defaultMessageRequestMode": "POP"})
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.awaitAssignment(s.client.ID, "AVG", "POP -1")
	s.client.Do(s.modeRequest("PULL"))

	s.restart((*rig.Server).Kill)
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.awaitAssignment(s.client.ID, "AVG", "PULL 0")
}

func TestAssignmentSpansBrokerGroups(t *testing.T) {
	s, _, _ := onTwoOfEach(t)
	s.client.JoinConsumers(s.group, s.topic, "*")
	s.client.Do(s.modeRequest("POP"))
	s.awaitAssignment(s.client.ID, "AVG", "POP -1, POP -1")
}
