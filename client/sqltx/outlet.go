package sqltx

import (
	"context"

	"github.com/escrowmq/escrowmq/client"
)

// IntroductionProperty marks a half that an Outlet sends only to make itself known to a broker. A Check rolls it back.
const IntroductionProperty = "SQLTX_INTRODUCTION"

// Outlet is the way by which a DB's messages reach the brokers.
type Outlet interface {
	// Transact stores messages as halves, calls local with the broker groups that have them, and passes its verdict on.
	// It returns an error only if it has not called local.
	Transact(ctx context.Context, messages []client.Message, local func(brokers []string) client.Verdict) error
	Close(ctx context.Context) error
}

// Check is what an Outlet calls when a broker asks about a half, which it knows by its properties.
type Check func(ctx context.Context, property func(name string) string) (client.Verdict, error)

// ownOutlet is the SDK's.
type ownOutlet struct {
	*client.Transactor
}

func (db *DB) newOwnOutlet(ctx context.Context, check Check) (Outlet, error) {
	transactor, err := db.client.NewTransactor(ctx, client.TransactorConfig{
		Group: db.config.Group,
		Check: func(ctx context.Context, half *client.Delivery) (client.Verdict, error) {
			return check(ctx, half.Property)
		},
	})
	return ownOutlet{transactor}, err
}

// Transact does not wait for the decision to be stored. Should that be lost, a check makes it again.
func (o ownOutlet) Transact(ctx context.Context, messages []client.Message, local func([]string) client.Verdict) error {
	halves, err := o.Prepare(ctx, messages...)
	if err != nil {
		return err
	}
	brokers := make([]string, len(halves.Receipts))
	for i, receipt := range halves.Receipts {
		brokers[i] = receipt.Broker
	}
	halves.DecideAsync(local(brokers))
	return nil
}
