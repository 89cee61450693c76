package compat

import (
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// The constants of LocalTransactionState.
const (
	javaCommit   = "COMMIT_MESSAGE"
	javaRollback = "ROLLBACK_MESSAGE"
	javaUnknown  = "UNKNOW"
)

// javaTransactionProducer returns a running producer, and the first check of each of its transactions.
func (s *javaScene) javaTransactionProducer(settings ...javaSettings) (javaObject, *javaTray[java.Delivery]) {
	s.t.Helper()
	outcomes := s.construct("driver.Outcomes")
	p := s.startProducer(s.construct(java.TransactionProducer, s.group), append(settings, javaSettings{"TransactionListener": outcomes})...)
	if onRocketMQ {
		s.introduce(p) // Or it could give up on a half before the producer's first heartbeat.
	}
	return p, &javaTray[java.Delivery]{tray: outcomes}
}

// introduce has a producer of the scene's group send its heartbeat now.
func (s *javaScene) introduce(producer javaObject) {
	s.t.Helper()
	instance := s.instanceOf(producer)
	rig.Eventually(s.t, func() error {
		instance.do("updateTopicRouteInfoFromNameServer", s.topic)
		instance.do("sendHeartbeatToAllBrokerWithLock")
		return s.knowsProducer()
	})
}

// knowsProducer returns nil if the broker lists a producer of the scene's group.
func (s *javaScene) knowsProducer() error {
	return protocol.Refusal(s.client.Call(remoting.NewRequest(protocol.ProducerConnections, nil, remoting.Text("producerGroup", s.group))))
}

// javaTransact sends a half, whose local transaction and check have the given outcomes.
func (s *javaScene) javaTransact(producer javaObject, m wire.Message, local, checked string) java.SendResult {
	s.t.Helper()
	result := javaGet[java.SendResult](producer, "sendMessageInTransaction", m.With("local", local).With("checked", checked), nil)
	want(s.t, "status and outcome", [2]string{result.SendStatus, result.LocalTransactionState}, [2]string{"SEND_OK", local})
	return result
}

func TestJavaTransactions(t *testing.T) { inEachJava(t, testJavaTransactions) }

func testJavaTransactions(t *testing.T, s *javaScene) {
	p, checks := s.javaTransactionProducer()
	s.javaTransact(p, s.message("rolled back"), javaRollback, javaUnknown)
	committed := s.javaTransact(p, s.message("committed"), javaCommit, javaUnknown)
	s.client.AwaitLength(s.topic, 1)
	s.javaTransact(p, s.message("abandoned"), javaUnknown, javaRollback)
	found := s.javaTransact(p, s.message("found").With("amount", 1050), javaUnknown, javaCommit)

	rig.Eventually(t, func() error {
		checked := slices.DeleteFunc(javaBodies(checks.all()), func(body string) bool { return body != "abandoned" && body != "found" })
		return atLeast("open transactions checked", len(checked), 2)
	})
	check := javaDelivery(checks.all(), "found")
	want(t, "the check's topic, id and property",
		[3]string{check.Topic, check.Properties.Get(message.PropertyID), check.Properties.Get("amount")}, [3]string{s.topic, found.MsgID, "1050"})

	got := s.javaConsumer(s.group).wantSequence("committed", "found")
	want(t, "the ids", [2]string{got[0].ID, got[1].ID}, [2]string{committed.MsgID, found.MsgID})
	s.wantConsumed(s.consumer(newName("group"), "*"), "committed", "found")
	s.wantQueue("committed", "found")
}

func TestJavaAnswersForAProducerThatIsGone(t *testing.T) {
	inEachJava(t, func(_ *testing.T, s *javaScene) {
		p, _ := s.javaTransactionProducer()
		s.javaTransact(p, s.message("own"), javaCommit, javaUnknown)
		s.client.AwaitLength(s.topic, 1)

		gone := s.dial()
		gone.SendHalf(s.message("orphan").With("checked", javaCommit))
		gone.Close()
		s.javaConsumer(s.group).wantSequence("own", "orphan")
	})
}
