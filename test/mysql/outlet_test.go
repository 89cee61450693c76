package mysql

import (
	"context"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
)

// steeredOutlet gives a test the moment between the halves and COMMIT, and the last word on the decision.
type steeredOutlet struct {
	*client.Transactor
	steer func(local func() client.Verdict) client.Verdict
}

// steered returns a NewOutlet whose outlet answers every check with Unknown.
func steered(mq *client.Client, steer func(local func() client.Verdict) client.Verdict) func(context.Context, sqltx.Check) (sqltx.Outlet, error) {
	return func(ctx context.Context, _ sqltx.Check) (sqltx.Outlet, error) {
		transactor, err := mq.NewTransactor(ctx, client.TransactorConfig{
			Group: producerGroup, Check: func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Unknown, nil },
		})
		return steeredOutlet{transactor, steer}, err
	}
}

// neverDecide commits the transaction, and leaves its halves open.
func neverDecide(local func() client.Verdict) client.Verdict {
	local()
	return client.Unknown
}

func (o steeredOutlet) Transact(ctx context.Context, messages []client.Message, local func([]string) client.Verdict) error {
	halves, err := o.Prepare(ctx, messages...)
	if err != nil {
		return err
	}
	var brokers []string
	for _, receipt := range halves.Receipts {
		brokers = append(brokers, receipt.Broker)
	}
	halves.DecideAsync(o.steer(func() client.Verdict { return local(brokers) }))
	return nil
}
