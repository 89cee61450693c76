package main

import (
	"context"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/examples/shop/events"
)

// transfer handles a new order or a refund. The money moves, the answer is sent and the message counts as seen in one transaction.
func transfer(ctx context.Context, tx *sqltx.Tx, d *client.Delivery) error {
	order, err := events.Read(d)
	if err != nil {
		return err
	}
	if d.Topic == events.RefundDue { // It only ever follows a PaymentMade, so it cannot overtake its charge.
		return book(ctx, tx, order, -order.Cents)
	}

	var balance int64
	err = tx.QueryRowContext(ctx, "SELECT COALESCE(SUM(cents), 0) FROM accounts WHERE id = ? FOR UPDATE", order.Account).Scan(&balance)
	if err != nil {
		return err
	}
	if balance < order.Cents {
		tx.Publish(order.Message(events.PaymentDeclined))
		return nil
	}
	tx.Publish(order.Message(events.PaymentMade))
	return book(ctx, tx, order, order.Cents)
}

// book moves money from an order's account to the shop, or back if the amount is negative.
func book(ctx context.Context, tx *sqltx.Tx, order events.Order, cents int64) error {
	if _, err := tx.ExecContext(ctx, "UPDATE accounts SET cents = cents - ? WHERE id = ?", cents, order.Account); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "INSERT INTO ledger (order_id, account, cents) VALUES (?, ?, ?)", order.ID, order.Account, cents)
	return err
}
