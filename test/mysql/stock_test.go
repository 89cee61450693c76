package mysql

import (
	"context"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/client/sqltx/stock"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestAnOrderlyStockConsumerPausesAndTriesAgainInPlace(t *testing.T) {
	s := newScene(t, byStock)
	s.send(placed("a"), placed("b"), placed("c"))
	tries := make(chan time.Time, 3)
	s.consume(s.open(sqltx.Config{}), func(ctx context.Context, tx *sqltx.Tx, body string) error {
		err := pay(ctx, tx, body)
		if body == "b" {
			switch tries <- time.Now(); len(tries) {
			case 1:
				return errRefused
			case 2:
				panic(errRefused)
			}
		}
		return err
	}, consumer.WithConsumerOrder(true), consumer.WithMaxReconsumeTimes(16))
	s.awaitCount("orders", 3)
	want(t, "the effects", s.column("SELECT item FROM orders ORDER BY id"), []string{"a", "b", "c"})
	first := <-tries
	want(t, "whether it paused", (<-tries).Sub(first) >= time.Second, true)
}

func TestAStockBatchThatFailsHalfWayHasEachEffectOnce(t *testing.T) {
	s := newScene(t, byStock)
	s.send(placed("a"), placed("b"), placed("c"))
	failures := make(chan error, 1)
	failures <- errRefused
	close(failures)
	s.consume(s.open(sqltx.Config{}), func(ctx context.Context, tx *sqltx.Tx, body string) error {
		if err := pay(ctx, tx, body); err != nil || body != "b" {
			return err
		}
		return <-failures
	}, consumer.WithConsumeMessageBatchMaxSize(8))
	s.awaitCount("orders", 3)
	s.WaitDrained(consumerGroup)
	s.wantItems("a", "b", "c")
}

func stockMessage(topic, body string, properties ...string) *primitive.Message {
	m := primitive.NewMessage(topic, []byte(body))
	for i := 0; i < len(properties); i += 2 {
		m.WithProperty(properties[i], properties[i+1])
	}
	return m
}

func publishStock(ctx context.Context, db *sqltx.DB, m *primitive.Message) error {
	return db.Run(ctx, func(tx *sqltx.Tx) error { return stock.Publish(tx, m) })
}

func TestAStockMessageKeepsItsProperties(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		db := s.open(sqltx.Config{})
		properties := []string{"TAGS", "new", "KEYS", "1 2", "DEDUP_KEY", "1", "EXPIRE_AFTER_MS", "60000", "colour", "red"}
		for range 2 {
			rig.Must(t, publishStock(t.Context(), db, stockMessage(placedTopic, "book", properties...).WithShardingKey("1")))
		}
		s.WaitDecided()
		s.wantQueued(placedTopic, "book")
		stored := s.broker.Read(wire.Pull{Topic: placedTopic})[0].Properties
		for i := 0; i < len(properties); i += 2 {
			want(t, properties[i], stored.Get(properties[i]), properties[i+1])
		}
	})
}

func TestAStockMessageIsDelayedAndCancelledAsABrokerWouldHaveIt(t *testing.T) {
	s := newScene(t, byStock)
	db := s.open(sqltx.Config{})
	for _, m := range []*primitive.Message{
		stockMessage(timeoutTopic, "long past", "TIMER_DELAY_SEC", "-10000000000"),
		stockMessage(timeoutTopic, "level", "DELAY", "5", "TIMER_DELAY_SEC", "3600"), // a minute
		stockMessage(timeoutTopic, "seconds", "DELAY", "0", "TIMER_DELAY_SEC", "120", "TIMER_DELAY_MS", "1"),
		stockMessage(timeoutTopic, "millis", "TIMER_DELAY_MS", "180000", "TIMER_DELIVER_MS", "1"),
		stockMessage(timeoutTopic, "cancelled", "TIMER_DELAY_SEC", "200", "KEYS", "1"),
		stockMessage(timeoutTopic, "", "TIMER_DEL_KEY", "1"),
		stockMessage(timeoutTopic, "cancelled", "TIMER_DELAY_SEC", "200", "KEYS", "2"),
		stockMessage(timeoutTopic, "", "TIMER_DEL_UNIQKEY", "2"),
	} {
		rig.Must(t, publishStock(t.Context(), db, m))
	}
	s.WaitDecided()
	s.wantQueued(timeoutTopic, "long past")
	s.Advance(10 * time.Minute)
	s.wantQueued(timeoutTopic, "long past", "level", "seconds", "millis")
}

func TestStockMessagesThatCannotBeInATransaction(t *testing.T) {
	s := newScene(t, byStock)
	db := s.open(sqltx.Config{})
	for mention, m := range map[string]*primitive.Message{
		"Flag":            {Topic: placedTopic, Flag: 1},
		"Queue":           {Topic: placedTopic, Queue: &primitive.MessageQueue{}},
		"TIMER_DELAY_SEC": stockMessage(placedTopic, "", "TIMER_DELAY_SEC", "soon"),
		"366 days":        stockMessage(placedTopic, "", "TIMER_DELAY_SEC", "8000000000000"),
		"is a reply":      stockMessage(placedTopic, "", "MSG_TYPE", "reply"),
	} {
		wantMention(t, publishStock(t.Context(), db, m), mention)
	}
	s.wantNoTrace(db)
}
