package compat

import (
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

func TestRepeatedPublicationGetsTheResultsOfTheFirst(t *testing.T) {
	failsOnRocketMQ(t, "the request is EscrowMQ's own")
	s := onAnyCluster(t)
	other := s.newTopic(1)
	body := protocol.Pack(nil, &protocol.Publication{
		Group: s.group, Stream: [2]uint64{1, 2}, Number: 1,
		Messages: []message.Message{{Topic: s.topic, Body: []byte("a")}, {Topic: other, Body: []byte("b")}},
	})
	const open, shut = protocol.PermReadWrite, protocol.PermRead
	for _, perms := range [][2]protocol.Perm{{open, shut}, {open, open}, {shut, open}, {shut, shut}} {
		s.client.CreateTopic(s.topic, 1, perms[0])
		s.client.CreateTopic(other, 1, perms[1])
		var results protocol.Results
		rig.Must(t, protocol.Unpack(s.client.Do(remoting.NewRequest(protocol.Publish, body)), &results))
		want(t, "which messages are stored", [2]bool{results[0].Refusal == nil, results[1].Refusal == nil}, [2]bool{true, false})
	}
	want(t, "the queue's length", s.client.MaxOffset(s.topic, 0), 1)
	want(t, "the other queue's length", s.client.MaxOffset(other, 0), 0)
}
