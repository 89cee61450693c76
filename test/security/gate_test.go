package security

import (
	"fmt"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/broker"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/nameserver"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// The exceptions, as docs/security.md lists them.
var (
	forAnybody    = []int32{protocol.GetRoute}
	forAnyAccount = []int32{
		protocol.Unregister, protocol.CheckFilter, protocol.ClusterInfo, protocol.ListBrokers, protocol.GetValue,
		protocol.FindController, protocol.SyncState, protocol.ElectMaster,
	}
	forServers = []int32{protocol.RegisterBroker, protocol.UnregisterBroker, protocol.Relay}
)

// requestsAboutAlice returns, for any code, a request that is about alice's things.
func (s *scene) requestsAboutAlice() func(code int32) *remoting.Command {
	alice, m := s.as("alice"), wire.Message{Topic: orders, Group: shop, Body: "private"}
	stored, half := alice.Send(m), alice.SendHalf(m)
	popped := alice.AwaitPop(wire.Pop{Topic: orders, Group: billing}, 1)
	longSend := wire.With(remoting.NewRequest(protocol.Send, []byte("x")), "producerGroup", shop, "topic", orders, "defaultTopic", "TBW102",
		"defaultTopicQueueNums", 1, "queueId", 0, "sysFlag", 0, "bornTimestamp", 1, "flag", 0)
	bodies := map[int32]*remoting.Command{
		protocol.Send: longSend, protocol.SendReply: longSend,
		protocol.SendV2: m.Request(), protocol.SendBatch: m.Request(), protocol.SendReplyV2: m.Request(),
		protocol.EndTransaction: half.Commit(),
		protocol.Decide:         decision(half, protocol.TransactionCommit),
		protocol.Publish:        packed(0, &protocol.Publication{Group: shop, Number: 1, Messages: []message.Message{{Topic: orders, Body: []byte("x")}}}),
		protocol.Settle: packed(0, &protocol.Settlements{Group: billing, Settlements: []protocol.Settlement{
			{Action: protocol.Acknowledge, Topic: orders, Offsets: []int64{0}},
		}}),
		protocol.AckBatch:     wire.AckBatch(popped...),
		protocol.LockQueues:   alice.LeaseRequest(0, billing, orders, 0),
		protocol.UnlockQueues: alice.LeaseRequest(0, billing, orders, 0),
		protocol.Heartbeat:    wire.JSON(0, protocol.HeartbeatBody{ClientID: "x", Consumers: []protocol.Consumer{{Group: billing}}}),
		protocol.Assignment:   wire.JSON(0, protocol.AssignmentQuery{Topic: orders, Group: billing, ClientID: "x"}),
		protocol.CancelTimers: wire.JSON(0, protocol.TimerQuery{Topic: orders, Key: "x"}),
		protocol.ListHalves:   wire.JSON(0, protocol.HalfQuery{Group: shop}),
		protocol.GetOverview:  wire.JSON(0, protocol.OverviewQuery{Topic: orders}),
	}
	for code, request := range bodies {
		bodies[int32(int16(code))] = request // as a binary header has it
	}
	return func(code int32) *remoting.Command {
		request := wire.Request(code, "topic", orders, "consumerGroup", billing, "group", billing, "offset", stored.Position)
		if special := bodies[code]; special != nil {
			request = special.Clone()
			request.Code = code
		}
		return request
	}
}

func TestEveryRequestCodeIsGuarded(t *testing.T) {
	s := start(t, nil)
	requestFor := s.requestsAboutAlice()
	for address, codes := range map[string][]int32{s.BrokerAddr: broker.Codes(), s.NameServerAddr: nameserver.Codes()} {
		dial := func(as auth.Credentials) *wire.Client { return wire.DialWith(t, as.Dialer(nil), address) }
		unsigned, eve := dial(auth.Credentials{}), dial(rig.As("eve"))
		wrong, unknown := dial(auth.Credentials{AccessKey: "root", SecretKey: "the-secret-of-eve"}), dial(rig.As("nobody"))
		for _, code := range codes {
			switch request := requestFor(code); {
			case slices.Contains(forAnybody, code):
				unsigned.Do(request)
			case slices.Contains(forServers, code):
				for _, c := range []*wire.Client{unsigned, wrong, eve, dial(rig.Root)} {
					wantKeptOut(t, c, request, "")
				}
			default:
				wantKeptOut(t, unsigned, request, "is not signed")
				wantKeptOut(t, wrong, request, "is wrong")
				wantKeptOut(t, unknown, request, "is wrong")
				if !slices.Contains(forAnyAccount, code) {
					wantKeptOut(t, eve, request, "the account eve may not")
				}
			}
		}
	}
	if got := wire.Bodies(s.as("root").Contents(orders)); !slices.Equal(got, []string{"private"}) {
		t.Errorf("after all that was refused, the topic holds %q", got)
	}
}

// A rule that says nothing of who may make its request refuses everybody, and so fails here.
func TestEveryRequestCodeHasARule(t *testing.T) {
	s := start(t, nil)
	requestFor := s.requestsAboutAlice()
	for address, codes := range map[string][]int32{s.BrokerAddr: broker.Codes(), s.NameServerAddr: nameserver.Codes()} {
		root := wire.DialWith(t, rig.Root.Dialer(nil), address)
		for _, code := range codes {
			reply := root.Call(requestFor(code))
			if reply.Code == protocol.NoPermission && !slices.Contains(forServers, code) {
				t.Errorf("request %d is refused to an administrator: %s", code, reply.Remark)
			}
			wantNoSecret(t, fmt.Sprint(reply.Remark, reply.Fields, string(reply.Body)))
		}
	}
}

func TestASignatureCoversTheFieldsAndTheBody(t *testing.T) {
	s := start(t, nil)
	signed := wire.Message{Topic: orders, Body: "pay 1"}.Request()
	rig.As("alice").Dialer(nil).Sign(signed)
	raw := wire.Dial(t, s.BrokerAddr)
	changed := signed.Clone()
	changed.Body = []byte("pay 9")
	for _, request := range []*remoting.Command{changed, wire.With(signed, "b", "alice-other"), wire.With(signed, auth.FieldAccessKey, "root")} {
		wantKeptOut(t, raw, request, "is wrong")
	}
	raw.Do(signed)
}

func TestAnAdministratorsActionsAreLoggedWithTheAccount(t *testing.T) {
	s := start(t, nil)
	s.as("root").Do(wire.Request(protocol.DeleteTopic, "topic", "bob-orders"))
	rig.WantMention(t, s.Log(), `action="delete a topic" account=root`)
	wantKeptOut(t, s.as("bob"), wire.Request(protocol.DeleteTopic, "topic", orders), "for administrators")
	rig.WantMention(t, s.Log(), "account=bob")
}

func TestListeningBeyondLoopbackNeedsAccountsAndASecret(t *testing.T) {
	t.Parallel()
	server, err := rig.ForTest(t).Serve(rig.Settings{"bindAddress": "0.0.0.0"})
	rig.Must(t, err)
	refusal := rig.Refusal(t, server.Start())
	rig.WantMention(t, refusal, "escrowmq user add")
	rig.WantMention(t, refusal, "allowAnonymous=true")
}
