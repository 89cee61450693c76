package compat

import (
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// fillOrders sends four orders with properties to select by. The amount of the last is not a number.
func (s *scene) fillOrders() {
	s.t.Helper()
	s.client.Send(s.message("small").With("amount", 5).With("region", "eu-west").With(message.PropertyTag, "paid"))
	s.client.Send(s.message("large").With("amount", 1050).With("region", "华东"))
	s.client.Send(s.message("bare"))
	s.client.Send(s.message("odd").With("amount", "many").With("region", "eu-north"))
	s.client.AwaitLength(s.topic, 4)
}

func (s *scene) wantSelected(selections map[string][]string) {
	s.t.Helper()
	for expression, bodies := range selections {
		got := s.client.Read(wire.Pull{Topic: s.topic, Filter: expression, SQL: true})
		wantSame(s.t, "what "+expression+" selects", wire.Bodies(got), bodies)
	}
}

// checkSQL asks about an expression, as a Java consumer does when it starts.
func (s *scene) checkSQL(expression string) *remoting.Command {
	s.t.Helper()
	return s.client.Call(wire.JSON(protocol.CheckFilter, map[string]any{
		"clientId": s.client.ID, "group": s.group,
		"subscriptionData": protocol.Subscription{Topic: s.topic, Type: protocol.ExpressionSQL92, Expression: expression},
	}))
}

func TestConsumerGetsWhatItsSQLSelects(t *testing.T) {
	s := onAnyCluster(t)
	s.fillOrders()
	inbox := s.subscribe(s.group, stock.Subscription{Filter: "amount > 100 OR TAGS = 'paid'", SQL: true})
	s.wantConsumed(inbox, "small", "large")

	p := s.producer()
	s.send(p, s.stockMessageWith("at the limit", "amount", 100))
	s.send(p, s.stockMessageWith("over it", "amount", 101))
	s.wantConsumed(inbox, "small", "large", "over it")
}

func TestBrokerFiltersBySQL(t *testing.T) {
	s := onAnyCluster(t)
	s.fillOrders()
	s.wantSelected(map[string][]string{
		"amount BETWEEN 5 AND 1049":            {"small"},
		"region IN ('华东', 'eu-north')":         {"large", "odd"},
		"region <> 'eu-west'":                  {"large", "odd"},
		"region is null":                       {"bare"},
		"NOT (amount > 100)":                   {"small"},
		"region STARTSWITH 'eu' OR amount > 9": {"small", "large", "odd"},
		"amount > 9 OR region STARTSWITH 'eu'": {"small", "large"}, // An error rejects the message.
		"Amount > 0":                           {},
	})
}

func TestSQLHasLikeAndReadsNotAsSQLDoes(t *testing.T) {
	failsOnRocketMQ(t, "it has no LIKE and no !=, and its NOT binds tighter than a comparison")
	s := onAnyCluster(t)
	s.fillOrders()
	s.wantSelected(map[string][]string{
		"region LIKE 'eu-%'":     {"small", "odd"},
		"region LIKE '_东'":       {"large"},
		"region != 'eu-west'":    {"large", "odd"},
		"NOT region = 'eu-west'": {"large", "odd"},
	})
}

func TestSQLIsCheckedOnRequest(t *testing.T) {
	s := onAnyCluster(t)
	want(t, "the code for a good expression", s.checkSQL("amount > 100").Code, protocol.Success)
	for _, bad := range []string{"amount >", "amount > 'text'", "(amount > 1"} {
		want(t, "the code for "+bad, s.checkSQL(bad).Code, protocol.BadSubscription)
	}
}

func TestPullWithBadSQLIsRefused(t *testing.T) {
	failsOnRocketMQ(t, "it serves the pull as if the expression were valid")
	s := onAnyCluster(t)
	s.fillOrders()
	want(t, "the code", s.client.Pull(wire.Pull{Topic: s.topic, Filter: "amount >", SQL: true}).Code, protocol.BadSubscription)
}

func TestTrailingTokensAreAnErrorWithAPosition(t *testing.T) {
	failsOnRocketMQ(t, "it ignores what follows a whole expression")
	reply := onAnyCluster(t).checkSQL("amount > 100 region = 'eu'")
	want(t, "the code", reply.Code, protocol.BadSubscription)
	wantMention(t, "the remark", reply.Remark, "14")
}

func TestSQLHasLimits(t *testing.T) {
	failsOnRocketMQ(t, "it sets no limit on length")
	s := onAnyCluster(t)
	list := func(bytes int) string { return "region IN (" + strings.Repeat("'abcde',", bytes/8) + "'eu')" }
	want(t, "the code for 63 KiB", s.checkSQL(list(63<<10)).Code, protocol.Success)
	want(t, "the code for 4 MiB", s.checkSQL(list(4<<20)).Code, protocol.BadSubscription)
	deep := strings.Repeat("(", 20_000) + "amount > 1" + strings.Repeat(")", 20_000)
	want(t, "the code for deep nesting", s.checkSQL(deep).Code, protocol.BadSubscription)
}

// The stock Go consumer starts whatever its expression is.
func TestBadSQLFlagsItsGroupAndLosesNothing(t *testing.T) {
	failsOnRocketMQ(t, noFlags)
	s := onAnyCluster(t)
	s.fillOrders()
	broken := s.subscribe(s.group, stock.Subscription{Filter: "amount >> 100", SQL: true})
	wantMention(t, "the flag", s.client.AwaitFlag(s.group, protocol.FlagBadFilter), s.topic)
	rig.Must(t, broken.Shutdown())
	s.wantConsumed(broken)

	s.wantConsumed(s.subscribe(s.group, stock.Subscription{Filter: "amount > 100", SQL: true}), "large")
	s.client.AwaitNoFlags(s.group)
}

func TestSQLEvaluationErrorsAreCounted(t *testing.T) {
	failsOnRocketMQ(t, "it only logs them")
	s := onAnyCluster(t)
	s.fillOrders()
	s.client.Send(s.message("last").With("amount", 1))
	s.wantConsumed(s.subscribe(s.group, stock.Subscription{Filter: "amount > 0", SQL: true}), "small", "large", "last")
	want(t, "the number of errors", s.client.Group(s.group).FilterErrors, 1)
}
