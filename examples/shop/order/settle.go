package main

import (
	"context"
	"fmt"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/examples/shop/events"
)

// outcomes is what each topic's message makes of an order that is still unpaid.
var outcomes = map[string]string{events.PaymentMade: paid, events.PaymentDeclined: declined, events.OrderTimeout: expired}

// settle handles a payment's answer or a timeout. The two can cross, so the row's lock decides which came first.
func settle(ctx context.Context, tx *sqltx.Tx, d *client.Delivery) error {
	order, err := events.Read(d)
	if err != nil {
		return err
	}
	var state string
	if err := tx.QueryRowContext(ctx, "SELECT state FROM orders WHERE id = ? FOR UPDATE", order.ID).Scan(&state); err != nil {
		return fmt.Errorf("%s: %w", order.Key(), err)
	}
	switch outcome := outcomes[d.Topic]; {
	case state == unpaid:
		if outcome != expired {
			tx.CancelDelayed(events.OrderTimeout, order.Key())
		}
		_, err = tx.ExecContext(ctx, "UPDATE orders SET state = ? WHERE id = ?", outcome, order.ID)
	case state == expired && outcome == paid: // The customer has been charged for an order that is gone.
		tx.Publish(order.Message(events.RefundDue))
	}
	return err
}
