package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// clerks is how many database transactions run at once, and customers how many accounts they are spread over.
const clerks, customers = 32, 10_000

var shopSchema = []string{
	"CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, number VARCHAR(32) NOT NULL UNIQUE, customer INT NOT NULL, cents INT NOT NULL)",
	"CREATE TABLE customers (id INT PRIMARY KEY, cents BIGINT NOT NULL)",
	fmt.Sprintf(`INSERT INTO customers WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99)
		SELECT a.i * 100 + b.i, 0 FROM n a, n b WHERE a.i * 100 < %d`, customers),
	"CREATE TABLE sent (id VARBINARY(32) PRIMARY KEY)",
}

// placeOrder is the work of every database transaction here.
func placeOrder(tx *sql.Tx, sample bench.Sample) error {
	customer := int(sample * 7919 % customers)
	if _, err := tx.Exec("INSERT INTO orders (number, customer, cents) VALUES (?, ?, 999)", sample.AppendKey(nil), customer); err != nil {
		return err
	}
	_, err := tx.Exec("UPDATE customers SET cents = cents + 999 WHERE id = ?", customer)
	return err
}

// shop is a database server of a load's own.
type shop struct {
	dsn  string
	pool *sql.DB
}

func (s shop) transact(do func(*sql.Tx) error) error {
	tx, err := s.pool.Begin()
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// inShop starts a database for a load, and checks afterwards that it has an order for each that was counted.
func inShop(prepare func(context.Context, *bench.Topic, shop) (bench.Load, error)) bench.Workload {
	return func(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
		r, err := rig.New("")
		if err != nil {
			return bench.Load{}, err
		}
		s, err := openShop(r)
		if err != nil {
			return bench.Load{Close: r.Close}, err
		}
		inner, err := prepare(ctx, topic, s)
		load := inner
		load.Close = func() (err error) {
			if inner.Close != nil {
				err = inner.Close()
			}
			return errors.Join(err, s.pool.Close(), r.Close())
		}
		load.Verify = func(ctx context.Context, counted int64) error {
			var orders int64
			if err := s.pool.QueryRowContext(ctx, "SELECT COUNT(*) FROM orders").Scan(&orders); err != nil || orders != counted {
				return errors.Join(err, fmt.Errorf("%d orders were counted, but the database has %d", counted, orders))
			}
			if inner.Verify == nil {
				return nil
			}
			return inner.Verify(ctx, counted)
		}
		return load, err
	}
}

func openShop(r *rig.Rig) (s shop, err error) {
	server, err := r.StartDatabase()
	if err != nil {
		return s, err
	}
	if s.dsn, err = server.CreateDatabase(""); err != nil {
		return s, err
	}
	if s.pool, err = sql.Open("mysql", s.dsn); err != nil {
		return s, err
	}
	s.pool.SetMaxIdleConns(clerks)
	for _, statement := range shopSchema {
		if _, err := s.pool.Exec(statement); err != nil {
			return s, err
		}
	}
	return s, nil
}

// bareOrders sends no message.
var bareOrders = inShop(func(_ context.Context, _ *bench.Topic, s shop) (bench.Load, error) {
	return bench.Load{Run: callFrom(clerks, func(sample bench.Sample) error {
		return s.transact(func(tx *sql.Tx) error { return placeOrder(tx, sample) })
	})}, nil
})

// sqltxOrders publishes a message with each order.
var sqltxOrders = inShop(func(ctx context.Context, topic *bench.Topic, s shop) (bench.Load, error) {
	mq, err := newSDK(topic)
	if err != nil {
		return bench.Load{}, err
	}
	db, err := sqltx.Open(ctx, mq, s.dsn, sqltx.Config{Group: topic.Topic, Pool: s.pool})
	if err != nil {
		return bench.Load{}, err
	}
	body := topic.NewBody()
	load, err := topic.Committing(ctx, callFrom(clerks, func(sample bench.Sample) error {
		return db.Run(context.Background(), func(tx *sqltx.Tx) error {
			tx.Publish(sdkMessage(topic.Topic, body, sample))
			return placeOrder(tx.Tx, sample)
		})
	}))
	load.Close = func() error { return db.Close(ctx) }
	return load, err
})

// handWrittenOrders is sqltxOrders as users of the stock client write it: the transaction notes its message's id, and the checker looks for that.
var handWrittenOrders = inShop(func(ctx context.Context, topic *bench.Topic, s shop) (bench.Load, error) {
	listener := stock.Listener{
		Execute: func(m *primitive.Message) primitive.LocalTransactionState {
			var sample bench.Sample
			if _, err := fmt.Sscanf(m.GetKeys(), "order-%d", &sample); err != nil {
				return stock.Rollback
			}
			err := s.transact(func(tx *sql.Tx) error {
				_, err := tx.Exec("INSERT INTO sent VALUES (?)", m.TransactionId)
				return errors.Join(err, placeOrder(tx, sample))
			})
			if err != nil {
				return stock.Unknown
			}
			return stock.Commit
		},
		Check: func(m *primitive.MessageExt) primitive.LocalTransactionState {
			if s.pool.QueryRow("SELECT 1 FROM sent WHERE id = ?", m.TransactionId).Scan(new(int)) != nil {
				return stock.Unknown
			}
			return stock.Commit
		},
	}
	return transactWith(ctx, topic, clerks, listener)
})
