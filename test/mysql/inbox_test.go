package mysql

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/client/sqltx/stock"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	stockrig "github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	consumerGroup = "payments"
	paidTopic     = "Paid"
)

// effect is what a consumer does with a message.
type effect func(ctx context.Context, tx *sqltx.Tx, body string) error

// pay inserts a row and publishes.
func pay(ctx context.Context, tx *sqltx.Tx, body string) error {
	tx.Publish(client.Message{Topic: paidTopic, Body: []byte(body)})
	_, err := insertOrder(ctx, tx, body)
	return err
}

func paying(ctx context.Context, tx *sqltx.Tx, d *client.Delivery) error {
	return pay(ctx, tx, string(d.Body))
}

func consumerOf(group string, topics ...string) client.Consumer {
	c := client.Consumer{Group: group, Topics: client.Topics{}, MaxRetries: 1}
	for _, topic := range topics {
		c.Topics[topic] = client.Filter{}
	}
	return c
}

// consume runs a consumer of the placed orders, in the scene's way. It retries once, at once.
func (s *scene) consume(db *sqltx.DB, do effect, options ...consumer.Option) {
	s.t.Helper()
	_, err := s.Admin().CreateTopic(s.t.Context(), paidTopic, 1)
	rig.Must(s.t, err)
	s.SkipRetryDelays(consumerGroup)
	if s.way == bySDK {
		s.Go(func(ctx context.Context) error {
			return db.Consume(ctx, consumerOf(consumerGroup, placedTopic), func(ctx context.Context, tx *sqltx.Tx, d *client.Delivery) error {
				return do(ctx, tx, string(d.Body))
			})
		})
		return
	}
	c, err := stockrig.NameServers(s.NameServers()).NewPushConsumer(consumerGroup, append([]consumer.Option{
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset), consumer.WithMaxReconsumeTimes(1),
	}, options...)...)
	rig.Must(s.t, err)
	rig.Must(s.t, c.Subscribe(placedTopic, consumer.MessageSelector{},
		stock.Inbox(db, consumerGroup, func(ctx context.Context, tx *sqltx.Tx, m *primitive.MessageExt) error {
			return do(ctx, tx, string(m.Body))
		})))
	rig.Must(s.t, c.Start())
	s.t.Cleanup(func() { rig.Must(s.t, c.Shutdown()) })
}

func (s *scene) awaitDeadLetters(group string, n int) {
	s.t.Helper()
	rig.Eventually(s.t, func() error { return equal("the dead letters", len(s.DeadLetters(group)), n) })
}

func (s *scene) replay() {
	s.t.Helper()
	_, err := s.Admin().ReplayDeadLetters(s.t.Context(), admin.Selection{Group: consumerGroup}, admin.Pace{})
	rig.Must(s.t, err)
}

// consumeAgain resets the group to the start, and waits until it has got to the end once more.
func (s *scene) consumeAgain() {
	s.t.Helper()
	s.WaitDrained(consumerGroup)
	s.broker.Reset(wire.Reset{Group: consumerGroup, Topic: placedTopic})
	s.WaitDrained(consumerGroup)
}

// The message is plain, or has been held as a half and as a timer, or is long enough to be compressed.
func TestAMessageHasOneEffectThroughRetryReplayAndReset(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		var calls atomic.Int32
		var mended atomic.Bool
		db := s.open(sqltx.Config{})
		s.send(placed("plain"), placed(fmt.Sprintf("%-5000s", "long")))
		rig.Must(t, db.Run(t.Context(), func(tx *sqltx.Tx) error {
			tx.Publish(placed("half"), client.Message{Topic: placedTopic, Body: []byte("late"), Delay: 1})
			return nil
		}))
		s.broker.AwaitLength(placedTopic, 4)
		s.consume(db, func(ctx context.Context, tx *sqltx.Tx, body string) error {
			calls.Add(1)
			if err := pay(ctx, tx, body[:4]); err != nil || mended.Load() {
				return err
			}
			if body == "plain" {
				panic(errRefused)
			}
			return errRefused
		})
		s.awaitDeadLetters(consumerGroup, 4)
		s.wantItems()

		mended.Store(true)
		s.replay()
		s.awaitCount("orders", 4)
		s.consumeAgain()
		s.wantItems("half", "late", "long", "plai")
		want(t, "the handler's calls", calls.Load(), 3*4)
		want(t, "the messages that it published", len(bodies(s.broker, paidTopic)), 4)
	})
}

func TestAMessageWhoseCommitGotNoAnswerHasNoSecondEffect(t *testing.T) {
	eachWay(t, func(_ *testing.T, s *scene) {
		p := s.startProxy()
		db, held := s.openAt(p.dsn, sqltx.Config{}), p.holdCommit()
		s.send(placed("book"))
		s.consume(db, pay)
		c := held()
		c.cutClient()
		s.awaitRunning("INSERT INTO escrowmq_inbox", 1) // It has come again, and waits.
		c.deliver()
		s.settle()
		s.WaitDrained(consumerGroup)
		s.wantItems("book")
		s.wantQueued(paidTopic, "book")
		s.awaitDeadLetters(consumerGroup, 0)
	})
}

func TestMessagesThatShareAnIDEachHaveTheirEffect(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		p, err := stockrig.NameServers(s.NameServers()).StartProducer("reusing")
		rig.Must(t, err)
		m := primitive.NewMessage(placedTopic, nil)
		for _, body := range []string{"book", "book", "pen"} {
			m.Body = []byte(body)
			_, err := p.SendSync(t.Context(), m)
			rig.Must(t, err)
		}
		rig.Must(t, p.Shutdown())
		for _, stored := range s.broker.Read(wire.Pull{Topic: placedTopic}) {
			want(t, "the id", stored.Properties.Get(message.PropertyID), m.GetProperty(message.PropertyID))
		}
		s.consume(s.open(sqltx.Config{}), pay)
		s.consumeAgain()
		s.wantItems("book", "book", "pen")
	})
}

func TestEachGroupHasItsOwnEffect(t *testing.T) {
	s := newScene(t, bySDK)
	db := s.open(sqltx.Config{})
	s.send(placed("book"))
	for _, group := range []string{"audit", "Audit"} {
		s.Go(func(ctx context.Context) error { return db.Consume(ctx, consumerOf(group, placedTopic), paying) })
	}
	s.awaitCount("orders", 2)
}

func TestTheSDKKnowsWhatAStockConsumerHasDone(t *testing.T) {
	s := newScene(t, byStock)
	db := s.open(sqltx.Config{})
	s.send(placed("book"), placed(fmt.Sprintf("%-5000s", "long")))
	s.consume(db, func(ctx context.Context, tx *sqltx.Tx, body string) error { return pay(ctx, tx, body[:4]) })
	s.WaitDrained(consumerGroup)
	s.Go(func(ctx context.Context) error {
		return s.Client().Consume(ctx, consumerOf("sdk", placedTopic), func(ctx context.Context, d *client.Delivery) error {
			return db.OnceForMessage(ctx, consumerGroup, d.Identity(), func(tx *sqltx.Tx) error { return pay(ctx, tx, "again") })
		})
	})
	s.awaitJoined("sdk")
	s.WaitDrained("sdk")
	s.wantItems("book", "long")
}

func (s *scene) awaitJoined(group string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		_, err := s.Admin().Group(s.t.Context(), group)
		return err
	})
}

func TestABusinessKeyHasOneEffectInEachTopic(t *testing.T) {
	s := newScene(t, bySDK)
	db := s.open(sqltx.Config{})
	for _, key := range []string{"a", "A", "a ", "a\x00", "á", "a", "A", "a ", ""} {
		s.send(placed(key))
	}
	s.send(client.Message{Topic: timeoutTopic, Body: []byte("a")})
	s.Go(func(ctx context.Context) error {
		keyOf := func(d *client.Delivery) string { return string(d.Body) }
		return db.ConsumeByKey(ctx, consumerOf(consumerGroup, placedTopic, timeoutTopic), keyOf, paying)
	})
	s.WaitDrained(consumerGroup)
	s.wantItems("A", "a", "a", "a\x00", "a ", "á")
	s.awaitDeadLetters(consumerGroup, 1)
}

func TestScopesAndKeysDoNotRunTogether(t *testing.T) {
	s := newScene(t, bySDK)
	db := s.open(sqltx.Config{})
	rig.Must(t, db.Once(t.Context(), "a", "bc", placing(t.Context(), "first")))
	rig.Must(t, db.Once(t.Context(), "ab", "c", placing(t.Context(), "second")))
	s.wantItems("first", "second")
}

func TestAHandlersOwnDuplicateKeyIsAFailure(t *testing.T) {
	s := newScene(t, bySDK)
	wantMention(t, s.open(sqltx.Config{}).Once(t.Context(), "orders", "1", func(tx *sqltx.Tx) error {
		_, err := tx.Exec("INSERT INTO orders VALUES (1, 'a'), (1, 'b')")
		return err
	}), "Duplicate entry")
	want(t, "the rows in the inbox", s.count("escrowmq_inbox"), 0)
}

func TestDuplicatesWaitForTheFirstAndOneTakesOverIfItFails(t *testing.T) {
	t.Parallel()
	for item, outcome := range map[string]error{"first": nil, "duplicate": errRefused} {
		t.Run(item, func(t *testing.T) {
			s := newScene(t, bySDK)
			db := s.open(sqltx.Config{})
			const count = 6
			var duplicates errgroup.Group
			wantError(t, db.Once(t.Context(), "orders", "1", func(tx *sqltx.Tx) error {
				for range count {
					duplicates.Go(func() error { return db.Once(t.Context(), "orders", "1", placing(t.Context(), "duplicate")) })
				}
				s.awaitRunning("INSERT INTO escrowmq_inbox", count)
				return errors.Join(placing(t.Context(), "first")(tx), outcome)
			}), outcome)
			rig.Must(t, duplicates.Wait())
			s.WaitDecided()
			s.wantItems(item)
			s.wantQueued(placedTopic, item)
		})
	}
}
