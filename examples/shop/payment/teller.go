package main

import (
	"context"

	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
)

// teller answers the service's calls.
type teller struct{ db *sqltx.DB }

// Deposit adds to an account once, however often the call is repeated.
func (t *teller) Deposit(ctx context.Context, requestID string, account, cents int64) error {
	if requestID == "" || cents <= 0 {
		return &shop.Refusal{Reason: "a deposit needs a requestId and an amount"}
	}
	return t.db.Once(ctx, "deposit", requestID, func(tx *sqltx.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO accounts VALUES (?, ?) ON DUPLICATE KEY UPDATE cents = cents + ?", account, cents, cents)
		return err
	})
}

// Balance returns what an account holds.
func (t *teller) Balance(ctx context.Context, account int64) (cents int64, err error) {
	err = t.db.Pool().QueryRowContext(ctx, "SELECT COALESCE(SUM(cents), 0) FROM accounts WHERE id = ?", account).Scan(&cents)
	return cents, err
}
