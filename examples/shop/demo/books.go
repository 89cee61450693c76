package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
	"github.com/escrowmq/escrowmq/test/rig"
)

// books are what each party knows at the end. Amounts are in cents.
type books struct {
	// The customers.
	deposited map[int64]int64 // by account
	promised  []*shop.Order
	// The order service.
	orders map[int64]*shop.Order
	// The payment service.
	balances map[int64]int64   // by account
	ledger   map[int64][]int64 // each order's charges and refunds, oldest first
	// The brokers.
	openHalves, timers, deadLetters int
}

// read asks the databases themselves, and not the services that are being checked.
func (b *books) read(ctx context.Context, w *world) error {
	b.orders, b.balances, b.ledger = map[int64]*shop.Order{}, map[int64]int64{}, map[int64][]int64{}
	var (
		id, account, cents int64
		state              string
	)
	return errors.Join(
		eachRow(ctx, w.orders.dsn, "SELECT id, account, cents, state FROM orders", []any{&id, &account, &cents, &state}, func() {
			b.orders[id] = &shop.Order{Id: id, Account: account, Cents: cents, State: state}
		}),
		eachRow(ctx, w.payments.dsn, "SELECT id, cents FROM accounts", []any{&account, &cents}, func() {
			b.balances[account] = cents
		}),
		eachRow(ctx, w.payments.dsn, "SELECT order_id, cents FROM ledger ORDER BY id", []any{&id, &cents}, func() {
			b.ledger[id] = append(b.ledger[id], cents)
		}),
		b.readBrokers(ctx, w.admin),
	)
}

func (b *books) readBrokers(ctx context.Context, cluster *admin.Client) error {
	held, err := cluster.DrainStatus(ctx, rig.BrokerName)
	if err != nil {
		return err
	}
	b.timers, b.deadLetters = held.Timers, held.DeadLetters
	return cluster.OpenHalves(ctx, rig.BrokerName, admin.HalfQuery{}, func(admin.OpenHalf) error {
		b.openHalves++
		return nil
	})
}

func eachRow(ctx context.Context, dsn, query string, columns []any, visit func()) error {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}
