package compat

// What each decision does to a half message, frame by frame.

import (
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// sendHalf sends a half message from a connection that the broker knows as a producer.
func (s *scene) sendHalf(body string) wire.Half {
	s.t.Helper()
	s.client.JoinProducers(s.group)
	return s.client.SendHalf(s.message(body))
}

func TestHalfEntersItsQueueWhenItIsCommitted(t *testing.T) {
	s := onAnyCluster(t)
	first, second := s.sendHalf("first"), s.sendHalf("second")
	s.client.Notify(first.Unknown())
	s.wantQueue()

	s.client.Do(second.Commit())
	s.fill("between")
	s.dial().Do(first.Commit())
	s.wantQueue("second", "between", "first")
}

func TestCommitSentTwiceDeliversOnce(t *testing.T) {
	failsOnRocketMQ(t, "it delivers the message for each commit")
	s := onAnyCluster(t)
	half := s.sendHalf("order")
	s.client.Do(half.Commit())
	s.client.Do(half.Commit())
	s.wantQueue("order")
}

func TestCommitRacedByACheckDeliversOnce(t *testing.T) {
	failsOnRocketMQ(t, "it delivers the message for each commit")
	s := onQuickCluster(t)
	bodies, other := numbered("order", 100), s.dial()
	var halves []wire.Half
	for _, body := range bodies {
		halves = append(halves, s.sendHalf(body))
	}
	for _, half := range halves {
		check := s.client.AwaitCheck(half, 1)
		for _, reply := range []func() *remoting.Command{other.Go(check.Commit()), s.client.Go(half.Commit())} {
			rig.Must(t, protocol.Refusal(reply()))
		}
	}
	s.wantQueue(bodies...)
}

func TestCommitRacedByARollbackHasOneWinner(t *testing.T) {
	failsOnRocketMQ(t, "it accepts both")
	s := onAnyCluster(t)
	other := s.dial()
	var committed []string
	for _, body := range numbered("order", 100) {
		half := s.sendHalf(body)
		awaitCommit, awaitRollback := s.client.Go(half.Commit()), other.Go(half.Rollback())
		commit, rollback := awaitCommit().Code, awaitRollback().Code
		want(t, "the pair of replies", [2]int32{min(commit, rollback), max(commit, rollback)},
			[2]int32{protocol.Success, protocol.IllegalOperation})
		if commit == protocol.Success {
			committed = append(committed, body)
		}
	}
	s.wantQueue(committed...)
}

func TestCommitIsFinal(t *testing.T) {
	failsOnRocketMQ(t, "it answers a late rollback with success")
	s := onAnyCluster(t)
	half := s.sendHalf("order")
	s.client.Do(half.Commit())
	want(t, "the reply to a late rollback", s.client.Call(half.Rollback()).Code, protocol.IllegalOperation)
	s.wantQueue("order")
}

func TestSendersRollbackIsFinal(t *testing.T) {
	failsOnRocketMQ(t, "it delivers a message that is committed after its rollback")
	s := onAnyCluster(t)
	half := s.sendHalf("order")
	s.client.Do(half.Rollback())
	s.client.Do(half.Rollback())
	late := s.client.Call(half.Commit())
	s.wantQueue()
	want(t, "the reply to a late commit", late.Code, protocol.IllegalOperation)
}

// Two checks can be in flight at once, and the answer to the second is no second opinion.
func TestSendersCommitWinsWithinTheGracePeriod(t *testing.T) {
	s := onOwnCluster(t, rig.Settings{"transactionTimeOut": "100", "transactionCheckInterval": "100"})
	half := s.sendHalf("order")
	first, second := s.client.AwaitCheck(half, 1), s.client.AwaitCheck(half, 2)
	s.client.Do(first.Rollback())
	s.client.Do(second.Rollback())
	s.wantQueue()

	s.client.Do(half.Commit())
	s.wantQueue("order")
}

func TestChecksRollbackIsAskedAboutAgainAfterTheGracePeriod(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		answer     func(wire.Half) *remoting.Command
		lateCommit int32
		delivered  []string
	}{
		"a commit delivers once":     {wire.Half.Commit, protocol.Success, []string{"order"}},
		"a second rollback is final": {wire.Half.Rollback, protocol.IllegalOperation, nil},
	} {
		t.Run(name, func(t *testing.T) {
			failsOnRocketMQ(t, "it has no grace period")
			s := onQuickCluster(t)
			half := s.sendHalf("order")
			first := s.client.AwaitCheck(half, 1)
			s.client.Do(first.Rollback())

			s.letChecksPass(1) // Any check that crossed the rollback has now arrived.
			again := s.client.AwaitCheck(half, len(s.client.ChecksOf(half))+1)
			wantNoSooner(t, "the check", again.ArrivedAt, first.ArrivedAt, rollbackGrace)
			s.client.Do(test.answer(again.Half))
			s.wantQueue(test.delivered...)

			want(t, "the reply to the sender's late commit", s.client.Call(half.Commit()).Code, test.lateCommit)
			s.wantQueue(test.delivered...)
		})
	}
}

func TestDecisionMustNameItsHalf(t *testing.T) {
	failsOnRocketMQ(t, "it does not compare the message id")
	s := onAnyCluster(t)
	half, plain := s.sendHalf("order"), s.client.Send(s.message("plain"))
	for name, change := range map[string]func(*wire.Half){
		"another id":                 func(h *wire.Half) { h.ID = "another" },
		"a position inside it":       func(h *wire.Half) { h.Position++ },
		"a position past the log":    func(h *wire.Half) { h.Position = 1 << 60 },
		"a negative position":        func(h *wire.Half) { h.Position = -1 },
		"a plain message's position": func(h *wire.Half) { h.Receipt = plain },
	} {
		wrong := half
		change(&wrong)
		if reply := s.client.Call(wrong.Commit()); reply.Code == protocol.Success {
			t.Errorf("a commit with %s was answered with success", name)
		}
	}
	s.wantQueue("plain")
	s.client.Do(half.Commit())
	s.wantQueue("plain", "order")
}

func TestHalfSentAgainIsTheSameHalf(t *testing.T) {
	failsOnRocketMQ(t, "it stores each attempt as a half of its own")
	s := onAnyCluster(t)
	m := s.message("order")
	m.ID = newName("id")
	attempts := s.client.SendHalves(m, m)
	want(t, "the receipt of a retry that was already in flight", attempts[1], attempts[0])
	want(t, "the receipt of a retry on a new connection", s.dial().SendHalf(m), attempts[0])

	s.client.Do(attempts[0].Commit())
	s.wantQueue("order")
}

func TestHalvesThatOnlyShareAnIDAreSeparate(t *testing.T) {
	s := onAnyCluster(t)
	m := s.message("order")
	m.ID = newName("id")
	otherBody, otherGroup, otherTopic := m, m, m
	otherBody.Body, otherGroup.Group, otherTopic.Topic = "another order", newName("group"), s.newTopic(1)
	for _, half := range s.client.SendHalves(m, otherBody, otherGroup, otherTopic) {
		s.client.Do(half.Commit())
	}
	s.client.Do(s.client.SendHalf(m).Commit()) // The first is no longer open.

	s.wantQueue("order", "another order", "order", "order")
	s.topic = otherTopic.Topic
	s.wantQueue("order")
}
