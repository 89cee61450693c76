package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
	"github.com/escrowmq/escrowmq/examples/shop/events"
)

const (
	defaultPayWithin  = 30 * time.Minute
	maxRequestIDBytes = 64
)

// desk answers the service's calls.
type desk struct{ db *sqltx.DB }

// Place stores an order, the request for its payment and its timeout: all three or none, wherever the process is killed.
func (d *desk) Place(ctx context.Context, r *shop.PlaceRequest) (*shop.Order, error) {
	if r == nil || r.RequestId == "" || len(r.RequestId) > maxRequestIDBytes || r.Cents <= 0 || r.PayWithinMillis < 0 {
		return nil, &shop.Refusal{Reason: "an order needs a requestId of 1 to 64 bytes, a price, and a time to pay that is not negative"}
	}
	err := d.db.Once(ctx, "place", r.RequestId, func(tx *sqltx.Tx) error {
		result, err := tx.ExecContext(ctx, "INSERT INTO orders (request_id, account, cents) VALUES (?, ?, ?)", r.RequestId, r.Account, r.Cents)
		if err != nil {
			return err
		}
		order := events.Order{Account: r.Account, Cents: r.Cents}
		if order.ID, err = result.LastInsertId(); err != nil {
			return err
		}
		timeout := order.Message(events.OrderTimeout)
		timeout.Delay = cmp.Or(time.Duration(r.PayWithinMillis)*time.Millisecond, defaultPayWithin)
		tx.Publish(order.Message(events.OrderPlaced), timeout)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// It may be an earlier call that has placed it.
	order, err := d.find(ctx, "request_id = ?", r.RequestId)
	if err == nil && (order.Account != r.Account || order.Cents != r.Cents) {
		return nil, &shop.Refusal{Reason: "the requestId has been used for another order"}
	}
	return order, err
}

// Get returns an order as it is now.
func (d *desk) Get(ctx context.Context, id int64) (*shop.Order, error) {
	return d.find(ctx, "id = ?", id)
}

func (d *desk) find(ctx context.Context, condition string, value any) (*shop.Order, error) {
	var o shop.Order
	row := d.db.Pool().QueryRowContext(ctx, "SELECT id, account, cents, state FROM orders WHERE "+condition, value)
	switch err := row.Scan(&o.Id, &o.Account, &o.Cents, &o.State); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, &shop.Refusal{Reason: "there is no such order"}
	case err != nil:
		return nil, err
	}
	return &o, nil
}
