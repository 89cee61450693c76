package stock_test

import (
	"context"
	"log"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/client/sqltx/stock"
)

// A payment service that records each order once, and answers in the same transaction.
func Example() {
	nameServers := []string{"127.0.0.1:9876"}
	mq, err := client.New(client.Config{NameServers: nameServers})
	if err != nil {
		log.Fatal(err)
	}
	db, err := stock.Open(context.Background(), mq, "root@tcp(127.0.0.1:3306)/bank", sqltx.Config{Group: "payments"})
	if err != nil {
		log.Fatal(err)
	}
	pay := stock.Inbox(db, "payments", func(ctx context.Context, tx *sqltx.Tx, m *primitive.MessageExt) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO payments (order_id) VALUES (?)", m.Body); err != nil {
			return err
		}
		return stock.Publish(tx, primitive.NewMessage("OrderPaid", m.Body))
	})

	c, err := rocketmq.NewPushConsumer(consumer.WithNameServer(nameServers), consumer.WithGroupName("payments"))
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Subscribe("OrderPlaced", consumer.MessageSelector{}, pay); err != nil {
		log.Fatal(err)
	}
	if err := c.Start(); err != nil {
		log.Fatal(err)
	}
}
