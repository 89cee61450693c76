package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// markup has no spaces, so that it can be a key.
const markup = `"'></td></pre><img/src=x/onerror=alert(1)><script>alert(2)</script><marquee>&amp;订单`

var impatient = rig.Settings{"transactionTimeOut": "10", "transactionCheckInterval": "20", "transactionCheckMax": "2"}

func order(key string) wire.Message {
	m := wire.Message{Topic: "orders", Group: "checkout", Tag: "paid", Body: fmt.Sprintf(`{"order": %q, "amount": 129.9, "currency": "EUR"}`, key)}
	return m.With(message.PropertyKeys, key)
}

func (s *scene) bury(m wire.Message) {
	s.Do(wire.SendBack{Topic: m.Topic, Group: "billing", Position: s.Send(m).Position, Level: wire.NoRetry}.Request())
}

func (s *scene) awaitParked(key string) {
	rig.Eventually(s.t, func() error {
		if !strings.Contains(s.cli("txn", "list", "--key", key), "parked") {
			return errors.New("it is not parked")
		}
		return nil
	})
}

// consume runs a group until the test ends.
func (s *scene) consume(group string, topics client.Topics, handle client.Handler) {
	mq, err := client.New(client.Config{NameServers: []string{s.server.NameServerAddr}})
	rig.Must(s.t, err)
	ended := make(chan error)
	go func() {
		ended <- mq.Consume(s.t.Context(), client.Consumer{Group: group, Topics: topics, MaxRetries: 1, RetryDelays: []time.Duration{time.Millisecond}}, handle)
	}()
	s.t.Cleanup(func() { rig.Must(s.t, <-ended) })
}

func TestParkedTransactionIsFoundByKeyCommittedAndDeliveredOnce(t *testing.T) {
	s := newScene(t, impatient)
	s.CreateTopic("orders", 1, protocol.PermReadWrite)
	got := make(chan string, 10)
	s.consume("billing", client.Topics{"orders": {}}, func(_ context.Context, d *client.Delivery) error {
		got <- d.Keys()[0]
		return nil
	})
	half := s.SendHalf(order("order-1042"))
	s.SendHalf(order("order-1043"))
	s.awaitParked("order-1042")
	rig.WantMention(t, s.cli("trace", "order-1042"), "escrowmq txn commit")

	s.open("/transactions", "order-1042", "order-1043")
	s.do(chromedp.KeyEvent("/" + kb.Backspace)) // Unlike a keyboard, this types the slash although the page has taken it.
	s.leaveBy(chromedp.KeyEvent("order-1042" + kb.Enter))
	s.shows("Stored as a half message", "Parked")
	s.picture("story-parked")
	s.ask("Commit")
	s.picture("confirm")
	s.do(chromedp.KeyEvent(kb.Escape), chromedp.WaitNotVisible(chromedp.CSS("#yes")))
	if end := s.MaxOffset("orders", 0); end != 0 {
		t.Fatal("it was committed without a yes")
	}
	s.confirm("Commit", "Committed 1 half message.", "Committed by the operator")

	s.Do(half.Commit())
	s.Send(order("last"))
	if keys := []string{<-got, <-got}; !slices.Contains(keys, "order-1042") || !slices.Contains(keys, "last") || s.MaxOffset("orders", 0) != 2 {
		t.Fatalf("the consumer got %q of %d messages", keys, s.MaxOffset("orders", 0))
	}
}

func TestEmptyPagesSayWhatIsMissing(t *testing.T) {
	s := newScene(t, nil)
	for path, words := range map[string]string{
		"": "Nothing is wrong.", "messages": "Give a key or an id", "messages?key=x": "No message has that key", "messages?topic=x": "broker has the topic",
		"transactions": "Every transaction has been decided.", "timers": "No delayed message", "dead-letters": "No group has dead letters.",
		"topics": "no topics yet", "groups": "no groups yet", "cluster": "master", "topic?name=x": "broker has the topic",
		"group?name=x": "broker knows the consumer group", "dead-letters?group=x": "broker knows", "messages?topic=x&since=soon": "is not a time",
	} {
		s.open("/"+path, words)
		s.picture("empty-" + strings.NewReplacer("?", "-", "=", "-", "&", "-").Replace(path))
	}
	s.CreateTopic("quiet", 2, protocol.PermReadWrite)
	s.cli("group", "set", "idle", "--max-retries", "3")
	s.open("/topic?name=quiet", "No group reads it.")
	s.picture("empty-topic")
	s.open("/group?name=idle", "No consumer is connected.")
	s.picture("empty-group")
}

func TestMarkupStaysTextOnEveryPageAndInEveryAction(t *testing.T) {
	s := newScene(t, nil)
	m := wire.Message{Topic: "orders", Group: markup, Tag: markup, Body: markup}.With(message.PropertyKeys, markup).With(markup, markup)
	s.ID = markup
	s.Send(m)
	s.JoinConsumers("billing", "orders", markup)
	s.bury(m)
	s.bury(m)
	s.bury(m)
	s.Send(m.After(time.Hour))
	s.SendHalf(m)
	key := url.QueryEscape(markup)
	for _, path := range []string{"/messages?topic=orders", "/group?name=billing", "/topics?q=" + key + "&page=" + key, "/topic?name=" + key} {
		s.open(path, map[bool]string{true: markup}[!strings.Contains(path, key)])
	}
	s.open("/messages?key="+key, markup, "dead letter", "scheduled")
	s.picture("markup")

	s.open("/transactions?key="+key, markup)
	s.follow("Ask the producers now", "Asking about 1 half message")
	s.confirm("Roll back", "Rolled back 1 half message.", "No open transaction has that key.")
	s.open("/timers", markup)
	s.confirm("Cancel it", "Cancelled 1 timer.", "No delayed message")
	s.open("/dead-letters")
	s.follow("billing", markup)
	s.confirm("Replay", "Replayed 1 dead letter.")
	s.confirm("Purge", "Purged 1 dead letter.")
	s.confirm("Replay all", "Replayed 1 dead letter.", "It has no dead letters.")
	s.bury(m)
	s.open("/dead-letters?group=billing")
	s.confirm("Purge all", "Purged 1 dead letter.")
	if retries := s.MaxOffset(protocol.RetryPrefix+"billing", 0); retries != 2 {
		t.Errorf("%d letters were replayed", retries)
	}
	s.open("/topics")
	s.fill("topic", markup)
	s.follow("Create", "may have only letters", "<marquee>")
}

func TestLateCommitIsRepublished(t *testing.T) {
	s := newScene(t, nil)
	half := s.SendHalf(order("order-7"))
	s.Do(half.Rollback())
	s.Call(half.Commit())
	s.open("/", "1 commit came after a final rollback")
	s.follow("Show", "late-commit")
	s.confirm("Republish", "Committed 1")
	s.open("/messages?key=order-7", "Rolled back for good", "came after the final rollback", "Republished by")
	s.picture("story-republished")
	s.AwaitLength("orders", 1)
}

func TestTopicsAndGroupsArePagedAndChanged(t *testing.T) {
	s := newScene(t, nil)
	for i := range 120 {
		s.CreateTopic(fmt.Sprintf("tenant%%t-%03d", i), 1, protocol.PermReadWrite)
	}
	s.open("/")
	s.leaveBy(chromedp.KeyEvent("gt"))
	s.shows("Topics 120", "t-049")
	s.follow("Next →", "t-050")
	if s.follow("Next →", "t-119"); s.rows() != 20 {
		t.Errorf("the last page has %d rows", s.rows())
	}
	s.follow("tenant%t-119", "Queues")
	s.confirm("Delete", "Deleted tenant%t-119", "Topics 119")
	s.fill("topic", "orders")
	s.follow("Create", "Created orders on broker-a.")
	s.fill("q", "ORD")
	s.follow("Filter", "Topics 1")

	for i := range 60 {
		s.Send(order(fmt.Sprint("order-", i)))
	}
	s.open("/messages?topic=orders", "order-59")
	s.follow("Next →", "order-9")
	s.follow("order-0", "Entered queue 0 of orders at offset 0.")

	s.Do(wire.WriteOffset("billing", "orders", 0, 10))
	s.open("/groups")
	s.follow("billing", "50")
	s.confirm("Pause", "its consumers get nothing")
	s.follow("Resume", "Resumed billing")
	s.fill("to", "end")
	if s.confirm("Reset", "Reset billing"); s.GroupOffset("billing", "orders", 0) != 60 {
		t.Error("the group has not moved")
	}
	s.confirm("Delete", "Deleted billing", "no groups yet")
}

func TestSwitchoverAndTheme(t *testing.T) {
	s := newScene(t, nil)
	for _, id := range []string{"1", "2"} {
		slave, err := s.rig.Broker(rig.Settings{"brokerId": id}, s.server.NameServerAddr)
		rig.Must(t, err)
		rig.Must(t, slave.Start())
	}
	s.cli("cluster", "wait", rig.BrokerName, "--members", "3")
	s.open("/cluster")
	s.confirm("Make master", "Broker 1 is the master of broker-a.")
	s.picture("cluster")

	background := func() string { return evaluate[string](s, `getComputedStyle(document.body).backgroundColor`) }
	before := background()
	s.do(chromedp.Click(chromedp.CSS("#theme")))
	if s.open("/cluster"); background() == before {
		t.Error("the other theme has not lasted")
	}
	rig.Must(t, s.server.Stop())
	s.shows("The console does not answer")
}

func TestAnotherSiteCanChangeNothing(t *testing.T) {
	s := newScene(t, nil)
	s.Send(order("order-1"))
	target := "http://" + s.server.HTTPAddr + "/topics"
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><form method=post action=%q><input name=do value=delete-topic><input name=topic value=orders>
			<input name=confirmed value=yes><button>Win</button></form>`, target)
	}))
	defer site.Close()
	s.do(chromedp.Navigate(site.URL))
	response, err := chromedp.RunResponse(s.tab, chromedp.Click(chromedp.CSS("button")))
	if rig.Must(t, err); response.Status != http.StatusForbidden {
		t.Errorf("got the status %d", response.Status)
	}
	s.open("/topics?do=delete-topic&topic=orders&confirmed=yes", "orders")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	rig.Must(t, err)
	request.Host = "rebound.test"
	answer, err := http.DefaultClient.Do(request)
	if rig.Must(t, errors.Join(err, answer.Body.Close())); answer.StatusCode != http.StatusMisdirectedRequest {
		t.Errorf("another host name got the status %d", answer.StatusCode)
	}
	s.AwaitLength("orders", 1)
}

// It is also where the README's picture comes from.
func TestBusyShopIsShownAndFollowedLive(t *testing.T) {
	s := newScene(t, impatient)
	for _, topic := range []string{"orders", "payments", "shipments", "payment-timeouts"} {
		s.CreateTopic(topic, 4, protocol.PermReadWrite)
	}
	s.consume("billing", client.Topics{"orders": client.Tags("paid"), "payments": {}}, func(_ context.Context, d *client.Delivery) error {
		if d.Keys()[0] == "order-1042" {
			return errors.New("the tax service timed out")
		}
		return nil
	})
	s.consume("warehouse", client.Topics{"orders": {}, "shipments": {}}, func(context.Context, *client.Delivery) error { return nil })
	s.consume("refunds", client.Topics{"orders": client.Tags("refunded")}, func(context.Context, *client.Delivery) error { return nil })
	s.Do(wire.WriteOffset("analytics", "orders", 0, 0))
	s.Do(s.SendHalf(order("order-1042").With("region", "eu-west")).Commit())
	for i := range 4 {
		s.SendHalf(order(fmt.Sprint("order-", 2040+i)))
		timeout := order(fmt.Sprint("order-", 2040+i)).After(time.Duration(26+i) * time.Minute)
		timeout.Topic, timeout.Tag = "payment-timeouts", "unpaid"
		s.Send(timeout)
	}
	s.awaitParked("order-2043")

	s.open("/", "checks have failed to settle 4 transactions")
	wanted, sent := 2, 0
	if os.Getenv("ESCROWMQ_SCREENSHOTS") != "" {
		wanted = 14
	}
	for began := time.Now(); evaluate[int](s, `document.querySelector("polyline")?.points.length ?? 0`) < wanted; {
		for range 30 + int(20*math.Sin(time.Since(began).Seconds()/5)) {
			m := order(fmt.Sprint("order-", 3000+sent))
			m.Topic, m.Queue = []string{"orders", "payments", "orders", "shipments", "orders"}[sent%5], int32(sent%4)
			s.Send(m)
			sent++
		}
	}
	s.picture("overview")
	for name, page := range map[string][2]string{
		"story": {"/messages?key=order-1042", "the tax service timed out"}, "messages": {"/messages?topic=shipments", "EUR"},
		"transactions": {"/transactions", "order-2043"}, "timers": {"/timers", "unpaid"}, "topics": {"/topics", "shipments"},
		"topic": {"/topic?name=orders", "refunds"}, "groups": {"/groups", "analytics"}, "group": {"/group?name=billing", "paid"},
		"dead-groups": {"/dead-letters", "billing"}, "dead-letters": {"/dead-letters?group=billing", "order-1042"},
	} {
		s.open(page[0], page[1])
		s.picture(name)
	}
	s.do(chromedp.Click(chromedp.CSS("#theme")))
	s.open("/messages?key=order-1042", "filtered-out", "consumed", "waiting", "dead")
	s.picture("story-dark")
	s.open("/")
	s.picture("overview-dark")
}
