package client_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/test/rig"
)

func wantFailure(t *testing.T, err, kind error, mention string) {
	t.Helper()
	if errors.Is(err, client.ErrNotStored) == errors.Is(err, client.ErrUnknown) || !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got %v, want %q with %q", err, kind, mention)
	}
}

func TestAMessageArrivesAsItWasSent(t *testing.T) {
	s := start(t)
	body := bytes.Repeat([]byte("订单\x00\xff"), 100_000) // It is compressed on its way.
	m := client.Message{Topic: topic, Body: slices.Clone(body), Tag: "已付", Keys: []string{"order-1", "user\t2"}, Properties: map[string]string{"a b": "c\"\n"}}
	pending := s.producer.SendAsync(t.Context(), m)
	clear(m.Body)
	receipt, err := pending.Wait()
	rig.Must(t, err)

	in, _ := s.consume(client.Consumer{}, nil)
	in.await(t, 1)
	d := in.all()[0]
	if !bytes.Equal(d.Body, body) || d.Topic != topic || d.Tag() != m.Tag || !slices.Equal(d.Keys(), m.Keys) || !maps.Equal(d.Properties(), m.Properties) ||
		(client.Receipt{ID: d.ID(), Broker: d.Broker, QueueID: d.QueueID, Offset: d.Offset}) != receipt || time.Since(d.SentAt()).Abs() > time.Minute {
		t.Fatalf("got %.200v with the receipt %+v", d, receipt)
	}
}

func TestBadMessagesAreRefusedAloneAndByName(t *testing.T) {
	s := start(t, escrowtest.Settings{"maxMessageSize": "1000"})
	bad := map[string]client.Message{
		"topic name":     {Topic: "no spaces"},
		"maxMessageSize": {Topic: topic, Body: make([]byte, 1001)},
		"TRAN_MSG":       {Topic: topic, Properties: map[string]string{"TRAN_MSG": "true"}},
		"byte 1 or 2":    {Topic: topic, Properties: map[string]string{"note": "x\x02DELAY\x013"}},
		"space":          {Topic: topic, Keys: []string{"two words"}},
		"properties":     {Topic: topic, Tag: strings.Repeat("x", 32_500)},
		"366 days":       {Topic: topic, Delay: 400 * 24 * time.Hour},
		"only one":       {Topic: topic, Delay: time.Hour, DelayLevel: 1},
		"only a half":    client.Cancellation(topic, "key"),
	}
	pending := map[string]*client.Pending{}
	for mention, m := range bad {
		pending[mention] = s.producer.SendAsync(t.Context(), m)
		s.producer.SendAsync(t.Context(), message(mention))
	}
	for mention, p := range pending {
		_, err := p.Wait()
		wantFailure(t, err, client.ErrNotStored, mention)
	}
	rig.Must(t, s.producer.Close(t.Context()))
	wantBodies(t, s.contents("reader"), slices.Sorted(maps.Keys(bad))...)
	_, err := s.producer.Send(t.Context(), message("late"))
	wantFailure(t, err, client.ErrNotStored, "closed")
}

func TestWithoutAutoCreationAMissingTopicIsNamed(t *testing.T) {
	s := start(t, escrowtest.Settings{"autoCreateTopicEnable": "false"})
	_, err := s.producer.Send(t.Context(), message("x"))
	wantFailure(t, err, client.ErrNotStored, "topic create")
	if err := s.Client().Consume(t.Context(), client.Consumer{Group: group, Topics: client.Topics{topic: {}}}, nil); err == nil {
		t.Fatal("a consumer started")
	}
	_, err = s.Admin().CreateTopic(t.Context(), topic, 2)
	rig.Must(t, err)
	s.send(message("x"))
}

func TestANameServerThatIsDownIsPassedOver(t *testing.T) {
	s := start(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, errors.Join(err, closed.Close()))
	byName := strings.Replace(s.NameServers()[0], "127.0.0.1", "localhost", 1)
	for nameServers, works := range map[string]bool{closed.Addr().String() + "; " + byName: true, closed.Addr().String(): false} {
		mq, err := client.New(client.Config{NameServers: []string{nameServers}})
		rig.Must(t, err)
		p := mq.NewProducer()
		ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: rig.Patience, false: 300 * time.Millisecond}[works])
		if _, err := p.Send(ctx, message("x")); works {
			rig.Must(t, err)
		} else {
			wantFailure(t, err, client.ErrNotStored, "")
		}
		cancel()
		rig.Must(t, p.Close(t.Context()))
	}
	if _, err := client.New(client.Config{NameServers: []string{"localhost"}}); err == nil {
		t.Fatal("an address without a port was taken")
	}
}

func TestLostRepliesCauseNoErrorNoDuplicateAndNoDisorder(t *testing.T) {
	s, network := startBehindNetwork(t)
	bodies := numbered(3000)
	s.sendAll("key", bodies[:1])
	for some := range slices.Chunk(bodies[1:], 300) {
		network.cutsReplies.Store(2)
		s.sendAll("key", some)
	}
	network.cutsReplies.Store(0)
	in, _ := s.consume(client.Consumer{Ordered: true}, nil)
	s.WaitDrained(group)
	wantBodies(t, in.bodies(), bodies...)
}

func TestAnErrorSaysWhetherTheMessageMayHaveBeenStored(t *testing.T) {
	s, network := startBehindNetwork(t)
	sendBriefly := func(body string) error {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		_, err := s.producer.Send(ctx, client.Message{Topic: topic, Body: []byte(body), OrderKey: "key"})
		return err
	}
	s.sendAll("key", []string{"a"})
	network.isMute.Store(true)
	wantFailure(t, sendBriefly("b, unanswered"), client.ErrUnknown, "deadline")
	wantFailure(t, sendBriefly("c, behind it"), client.ErrNotStored, "deadline")
	network.isMute.Store(false)
	s.sendAll("key", []string{"d"})
	wantBodies(t, s.contents("reader"), "a", "b, unanswered", "d")
}

func TestCallersOnManyGoroutinesEachGetTheirOwnReceipt(t *testing.T) {
	s := start(t)
	var (
		callers  sync.WaitGroup
		receipts sync.Map
	)
	for _, body := range numbered(2000) {
		callers.Go(func() {
			receipt, err := s.producer.Send(t.Context(), message(body))
			if receipts.Store(body, receipt); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	in, _ := s.consume(client.Consumer{}, nil)
	s.WaitDrained(group)
	for _, d := range in.all() {
		if receipt, _ := receipts.LoadAndDelete(string(d.Body)); receipt != (client.Receipt{ID: d.ID(), Broker: d.Broker, QueueID: d.QueueID, Offset: d.Offset}) {
			t.Fatalf("%s is at %d of queue %d, but its receipt is %+v", d.Body, d.Offset, d.QueueID, receipt)
		}
	}
	wantBodies(t, slices.Sorted(slices.Values(in.bodies())), numbered(2000)...)
}

func TestDelaysCancellingAndDedupKeys(t *testing.T) {
	s := start(t)
	byID := s.send(client.Message{Topic: topic, Body: []byte("cancelled by id"), Delay: time.Hour})
	s.send(
		client.Message{Topic: topic, Body: []byte("cancelled by key"), Delay: time.Hour, Keys: []string{"k"}},
		client.Message{Topic: topic, Body: []byte("at"), DeliverAt: s.Now().Add(time.Hour)},
		client.Message{Topic: topic, Body: []byte("level"), DelayLevel: 17},
		client.Message{Topic: topic, Body: []byte("once"), DedupKey: "d"},
		client.Message{Topic: topic, Body: []byte("twice"), DedupKey: "d"},
	)
	for key, want := range map[string]int{byID.ID: 1, "k": 1, "other": 0} {
		if got, err := s.producer.CancelDelayed(t.Context(), topic, key); err != nil || got != want {
			t.Fatalf("cancelling %s gave %d, %v", key, got, err)
		}
	}
	if wait := byID.Due.Sub(s.Now()); wait > time.Hour+time.Second || wait < 59*time.Minute {
		t.Fatalf("the receipt says that it is due in %v", wait)
	}
	s.Advance(59 * time.Minute)
	wantBodies(t, s.contents("early"), "once")
	s.Advance(2 * time.Minute)
	wantBodies(t, s.contents("late"), "at", "level", "once")
}

type traceKey struct{}

func TestTraceContextRidesInProperties(t *testing.T) {
	s := start(t)
	mq, err := client.New(client.Config{
		NameServers: s.NameServers(),
		Inject:      func(ctx context.Context, to map[string]string) { to["traceparent"] = ctx.Value(traceKey{}).(string) },
		Extract: func(ctx context.Context, from map[string]string) context.Context {
			return context.WithValue(ctx, traceKey{}, from["traceparent"])
		},
	})
	rig.Must(t, err)
	p := mq.NewProducer()
	_, err = p.Send(context.WithValue(t.Context(), traceKey{}, "00-abc"), message("x"))
	rig.Must(t, errors.Join(err, p.Close(t.Context())))
	seen := make(chan any, 1)
	s.Go(func(ctx context.Context) error {
		return mq.Consume(ctx, client.Consumer{Group: group, Topics: client.Topics{topic: {}}}, func(ctx context.Context, _ *client.Delivery) error {
			seen <- ctx.Value(traceKey{})
			return nil
		})
	})
	if got := <-seen; got != "00-abc" {
		t.Fatalf("the handler's context has %v", got)
	}
}

func TestACallEndsWithItsContextWhileTheBrokerIsSilent(t *testing.T) {
	s, network := startBehindNetwork(t)
	s.send(message("a"))
	network.isMute.Store(true)
	producer := s.Client().NewProducer()
	defer producer.Close(context.Background()) //nolint:errcheck // Nothing has been sent.
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := producer.CancelDelayed(ctx, topic, "key"); !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "does not answer") {
		t.Fatalf("got %v, want it to end before its try at connecting has", err)
	}
}
