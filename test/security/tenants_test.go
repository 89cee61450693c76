package security

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestATenantCannotTouchAnothersMessageKnowingItsID(t *testing.T) {
	s := start(t, nil)
	alice, bob, m := s.as("alice"), s.as("bob"), wire.Message{Topic: orders, Group: shop, Body: "private", ID: "known"}
	stored := alice.Send(m.With(message.PropertyKeys, "order-1"))
	m.ID = ""
	half, timer := alice.SendHalf(m), alice.Send(m.After(time.Hour))

	for _, request := range []*remoting.Command{
		wire.Pull{Topic: orders, Group: "bob-billing", Filter: "*"}.Request(),
		wire.Pull{Topic: protocol.RetryPrefix + billing, Group: "bob-billing", Filter: "*"}.Request(),
		wire.Pull{Topic: protocol.DeadLetterPrefix + billing, Group: "bob-billing", Filter: "*"}.Request(),
		wire.Pull{Topic: "bob-orders", Group: billing, Filter: "*"}.Request(),
		wire.Pop{Topic: orders, Group: "bob-billing"}.Request(),
		wire.WriteOffset(billing, orders, 0, 1),
		wire.Query{Topic: orders, Key: "order-1"}.Request(),
		wire.Query{Topic: orders, Key: "known", IsID: true}.Request(),
		wire.Message{Topic: protocol.RetryPrefix + billing, Body: "forged"}.Request(),
		wire.Recall(orders, timer.RecallHandle),
		// These name bob's own topic, and a position in alice's.
		wire.Request(protocol.FindByPosition, "topic", "bob-orders", "offset", stored.Position),
		wire.Request(protocol.FindByPosition, "topic", "bob-orders", "offset", half.Position),
		wire.Request(protocol.FindByPosition, "topic", "bob-orders", "offset", timer.Position),
		wire.SendBack{Topic: "bob-orders", Group: "bob-billing", Position: stored.Position, Level: wire.NoRetry}.Request(),
		wire.With(half.Commit(), "topic", "bob-orders"),
		wire.With(half.Rollback(), "topic", "bob-orders"),
		decision(half, protocol.TransactionRollback),
		wire.JSON(protocol.ListHalves, protocol.HalfQuery{Group: shop}),
	} {
		wantKeptOut(t, bob, request, "the account bob may not")
	}
	if reply := bob.Call(wire.Recall("bob-orders", timer.RecallHandle)); reply.Code == protocol.Success {
		t.Error("bob recalled alice's timer under the name of his own topic")
	}
	if found := bob.Find(wire.Query{Topic: "bob-orders", Key: "known", IsID: true}); len(found) > 0 {
		t.Errorf("bob found %+v", found)
	}

	alice.Do(half.Rollback())
	wantKeptOut(t, bob, half.Commit(), "the account bob may not") // It would count as a late commit.
	alice.Do(wire.Recall(orders, timer.RecallHandle))
	if got := wire.Bodies(s.as("root").Contents(orders)); !slices.Equal(got, []string{"private"}) {
		t.Errorf("alice's topic holds %q", got)
	}
}

func TestJoiningAnothersProducerGroupShowsNoHalf(t *testing.T) {
	s := start(t, rig.Eventful)
	alice, bob := s.as("alice"), s.as("bob")
	bob.JoinProducers(shop)
	alice.JoinProducers(shop)
	own := bob.SendHalf(wire.Message{Topic: "bob-orders", Group: shop, Body: "his own"})
	half := alice.SendHalf(wire.Message{Topic: orders, Group: shop, Body: "private"})
	alice.AwaitCheck(half, 5)
	bob.AwaitCheck(own, 5)
	if strays := len(bob.ChecksOf(half)) + len(alice.ChecksOf(own)); strays > 0 {
		t.Errorf("%d checks went to the other tenant", strays)
	}
}

func TestANamespaceIsAPattern(t *testing.T) {
	s := start(t, rig.Accounts(t, auth.Entry{AccessKey: "team", Topics: []string{"team%*=PUB|SUB", "team%audit=DENY"}, Groups: []string{"team%*=SUB"}}))
	team := s.as("team")
	team.Send(wire.Message{Topic: "team%orders", Body: "x"})
	team.Pull(wire.Pull{Topic: "team%orders", Group: "team%billing", Filter: "*"})
	for _, topic := range []string{"other%orders", "teamorders", "team%audit", protocol.RetryPrefix + "other%billing"} {
		wantKeptOut(t, team, wire.Message{Topic: topic, Body: "x"}.Request(), "may not")
	}
}

func TestAChangeOfAccountsAppliesToOpenConnections(t *testing.T) {
	s := start(t, nil)
	alice, carol, send := s.as("alice"), s.as("carol"), wire.Message{Topic: "carol-orders", Body: "x"}.Request()
	waiting := alice.Go(wire.Pull{Topic: orders, Group: billing, Filter: "*", Hold: rig.Patience}.Request())
	wantKeptOut(t, carol, send, "is wrong")

	rig.Must(t, rig.WriteAccounts(s.accounts, rig.Tenant("carol")))
	rig.Eventually(t, func() error { return protocol.Refusal(carol.Call(send)) })
	s.as("root").Send(wire.Message{Topic: orders, Body: "after she has left"})
	if reply := waiting(); !isKeptOut(reply, "may not") {
		t.Errorf("a pull that was waiting got %d %q", reply.Code, reply.Body)
	}
	wantKeptOut(t, alice, wire.Message{Topic: orders, Body: "x"}.Request(), "is wrong")

	rig.Must(t, os.WriteFile(s.accounts, []byte("accounts:\n- accessKey: carol\n  admin: the-secret-of-a-slip\n"), 0o600))
	awaitLog(t, s.Server, "cannot be used", 1)
	carol.Do(send)
}

func awaitLog(t *testing.T, server *rig.Server, text string, times int) {
	t.Helper()
	rig.Eventually(t, func() error {
		if strings.Count(server.Log(), text) < times {
			return errors.New("the log lacks " + text)
		}
		return nil
	})
}

func TestAMadeUpRecallHandleCancelsNothing(t *testing.T) {
	s := start(t, nil)
	alice, bob := s.as("alice"), s.as("bob")
	half := alice.SendHalf(wire.Message{Topic: orders, Group: shop, Body: "private"})
	for _, position := range []int64{half.Position, half.Position + 1<<20} {
		handle := protocol.RecallHandle{Topic: "bob-orders", Broker: rig.BrokerName, Due: time.Now().Add(time.Hour).UnixMilli(), MessageID: "x", Position: position}
		rig.WantMention(t, bob.Call(wire.Recall(handle.Topic, handle.String())).Remark, "no such timer")
	}
	alice.Do(half.Rollback())
	alice.Call(half.Commit())
	if kept := wire.Ask[protocol.HalfPage](alice, wire.JSON(protocol.ListHalves, protocol.HalfQuery{Group: shop})); len(kept.Halves) != 1 {
		t.Errorf("of a late commit, %+v is kept", kept)
	}
}

func TestAReplyGoesToTheAccountThatAsked(t *testing.T) {
	s := start(t, nil)
	alice, bob, root := s.as("alice"), s.as("bob"), s.as("root")
	bob.Send(wire.Message{Topic: "bob-orders", Body: "the first with the id"}.AsRequest("alice@1"))
	alice.Send(wire.Message{Topic: orders, Body: "question"}.AsRequest("alice@1"))
	s.as("eve").Do(wire.JSON(protocol.Heartbeat, protocol.HeartbeatBody{ClientID: "alice@1"}))

	reply := wire.Reply("DefaultCluster", root.Contents(orders)[0].Properties.Get(message.PropertyReplyTo), "answer")
	rig.WantMention(t, bob.Call(wire.With(reply, "b", "bob-orders")).Remark, "must end in")
	root.Do(reply)
	if got := string(alice.AwaitReply().Body); got != "answer" {
		t.Errorf("alice got %q", got)
	}
}

func TestAnothersHalfInTheSameGroupDoesNotHoldUpTheOutbox(t *testing.T) {
	s := start(t, nil)
	alice, bob := s.as("alice"), s.as("bob")
	bob.SendHalf(wire.Message{Topic: "bob-orders", Group: shop, Body: "x"}.With(message.PropertySQLTx, "his-01"))
	alice.SendHalf(wire.Message{Topic: orders, Group: shop, Body: "x"}.With(message.PropertySQLTx, "hers-01"))
	list := wire.JSON(protocol.ListHalves, protocol.HalfQuery{Group: shop, Database: "hers"})
	if page := wire.Ask[protocol.HalfPage](alice, list); len(page.Halves) != 1 || page.Halves[0].Topic != orders {
		t.Errorf("her halves are %+v", page.Halves)
	}
	wantKeptOut(t, bob, list, "may not")
}
