package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/client/sqltx/stock"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	producerGroup = "shop"
	placedTopic   = "OrderPlaced"
	timeoutTopic  = "OrderTimeout"
)

// checksOnDemand has a half asked about once a test says so, and from then on again and again.
var checksOnDemand = map[string]string{
	"transactionTimeOut": "3600000", "transactionCheckInterval": "500", "transactionCheckMax": "40", "transactionRollbackGrace": "100",
}

// way is how a DB reaches the brokers.
type way string

const (
	bySDK   way = "sdk"
	byStock way = "stock"
)

func (w way) open(ctx context.Context, mq *client.Client, dsn string, config sqltx.Config) (*sqltx.DB, error) {
	config.Group = cmp.Or(config.Group, producerGroup)
	if w == bySDK {
		return sqltx.Open(ctx, mq, dsn, config)
	}
	return stock.Open(ctx, mq, dsn, config)
}

// openFor returns a DB that is closed with the test.
func (w way) openFor(t *testing.T, mq *client.Client, dsn string, config sqltx.Config) *sqltx.DB {
	t.Helper()
	db, err := w.open(t.Context(), mq, dsn, config)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, db.Close(context.WithoutCancel(t.Context()))) })
	return db
}

// scene is a database and a broker, whose topics have one queue.
type scene struct {
	*database
	*escrowtest.Server
	way    way
	broker *wire.Client
}

func newScene(t *testing.T, w way) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{database: newDatabase(t), Server: escrowtest.Start(t, checksOnDemand), way: w}
	for _, topic := range []string{placedTopic, timeoutTopic} {
		_, err := s.Admin().CreateTopic(t.Context(), topic, 1)
		rig.Must(t, err)
	}
	masters, err := s.Admin().Masters(t.Context(), protocol.TraceTopic)
	rig.Must(t, err)
	s.broker = wire.Dial(t, masters[0].Address)
	return s
}

func eachWay(t *testing.T, test func(*testing.T, *scene)) {
	t.Parallel()
	for _, w := range []way{bySDK, byStock} {
		t.Run(string(w), func(t *testing.T) { test(t, newScene(t, w)) })
	}
}

func (s *scene) open(config sqltx.Config) *sqltx.DB {
	s.t.Helper()
	return s.openAt(s.dsn, config)
}

func (s *scene) openAt(dsn string, config sqltx.Config) *sqltx.DB {
	s.t.Helper()
	db := s.way.openFor(s.t, s.Client(), dsn, config)
	s.awaitIntroductions()
	return db
}

// awaitIntroductions waits until the halves by which an adapter makes itself known are decided.
func (s *scene) awaitIntroductions() {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return equal("the open introductions", s.openHalves()[protocol.TraceTopic], 0) })
}

// openHalves counts them by topic.
func (s *scene) openHalves() map[string]int {
	s.t.Helper()
	counts := map[string]int{}
	rig.Must(s.t, s.Admin().OpenHalves(s.t.Context(), rig.BrokerName, admin.HalfQuery{}, func(half admin.OpenHalf) error {
		counts[half.Topic]++
		return nil
	}))
	return counts
}

func (s *scene) send(messages ...client.Message) {
	s.t.Helper()
	producer := s.Client().NewProducer()
	for _, m := range messages {
		_, err := producer.Send(s.t.Context(), m)
		rig.Must(s.t, err)
	}
	rig.Must(s.t, producer.Close(s.t.Context()))
}

// placeUndecided commits an order whose decision is lost.
func (s *scene) placeUndecided(db *sqltx.DB, item string) {
	s.t.Helper()
	dropped := s.DropNextDecision()
	rig.Must(s.t, place(s.t.Context(), db, item))
	await(s.t, dropped)
}

// settle has the open halves checked until none is left.
func (s *scene) settle() {
	s.t.Helper()
	s.ForceCheck()
	s.WaitDecided()
}

func (s *scene) wantQueued(topic string, want ...string) {
	s.t.Helper()
	rig.Must(s.t, equal("the queue of "+topic, bodies(s.broker, topic), want))
}

func bodies(broker *wire.Client, topic string) (bodies []string) {
	for _, m := range broker.Read(wire.Pull{Topic: topic}) {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

func placed(item string) client.Message {
	return client.Message{Topic: placedTopic, Body: []byte(item)}
}

// placing returns a transaction that inserts an order and publishes its item.
func placing(ctx context.Context, item string) func(*sqltx.Tx) error {
	return func(tx *sqltx.Tx) error {
		tx.Publish(placed(item))
		_, err := insertOrder(ctx, tx, item)
		return err
	}
}

func place(ctx context.Context, db *sqltx.DB, item string) error {
	return db.Run(ctx, placing(ctx, item))
}

var errRefused = errors.New("the test refuses")

func inBackground(do func() error) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- do() }()
	return ended
}

func await[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(rig.Patience):
		t.Fatalf("nothing came within %v", rig.Patience)
	}
	return value
}

func equal[T any](what string, got, want T) error {
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("%s: got %#v, want %#v", what, got, want)
	}
	return nil
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	rig.Must(t, equal(what, got, want))
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) || errors.Is(got, sqltx.ErrUnknown) != errors.Is(want, sqltx.ErrUnknown) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantMention(t *testing.T, err error, word string) {
	t.Helper()
	rig.WantMention(t, fmt.Sprint(err), word)
}
