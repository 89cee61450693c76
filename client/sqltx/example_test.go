package sqltx_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
)

var (
	ctx = context.Background()
	db  *sqltx.DB
)

func ExampleOpen() {
	mq, err := client.New(client.Config{NameServers: []string{"127.0.0.1:9876"}})
	if err != nil {
		log.Fatal(err)
	}
	db, err := sqltx.Open(ctx, mq, "root@tcp(127.0.0.1:3306)/shop", sqltx.Config{Group: "orders"})
	if err != nil {
		log.Fatal(err)
	}
	// Until it is closed, it answers for the open transactions of every instance in the group.
	if err := db.Close(ctx); err != nil {
		log.Print(err)
	}
}

// An order and its timeout, with the id that the database has just given out.
func ExampleDB_Run() {
	err := db.Run(ctx, func(tx *sqltx.Tx) error {
		result, err := tx.ExecContext(ctx, "INSERT INTO orders (item) VALUES (?)", "book")
		if err != nil {
			return err
		}
		id, err := result.LastInsertId()
		order := fmt.Sprint(id)
		tx.Publish(
			client.Message{Topic: "OrderPlaced", Body: []byte(order)},
			client.Message{Topic: "OrderTimeout", Body: []byte(order), Keys: []string{order}, Delay: 30 * time.Minute},
		)
		return err
	})
	switch {
	case errors.Is(err, sqltx.ErrUnknown):
		log.Print("the order may have been placed; if so, its messages will be delivered")
	case err != nil:
		log.Print("nothing has happened: ", err)
	}
}

// A request that its caller may repeat, after any error or none.
func ExampleDB_Once() {
	const requestID = "c1f0a7"
	err := db.Once(ctx, "deposits", requestID, func(tx *sqltx.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE accounts SET cents = cents + 500 WHERE id = 7")
		return err
	})
	if err != nil {
		log.Print(err)
	}
}

// Each payment marks its order and cancels that order's timeout, once.
func ExampleDB_Consume() {
	payments := client.Consumer{Group: "orders", Topics: client.Topics{"OrderPaid": {}}}
	err := db.Consume(ctx, payments, func(ctx context.Context, tx *sqltx.Tx, d *client.Delivery) error {
		tx.CancelDelayed("OrderTimeout", string(d.Body))
		_, err := tx.ExecContext(ctx, "UPDATE orders SET paid = TRUE WHERE id = ?", d.Body)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

// An order is shipped once, however many messages ask for it.
func ExampleDB_ConsumeByKey() {
	shipping := client.Consumer{Group: "shipping", Topics: client.Topics{"OrderPaid": {}}}
	orderOf := func(d *client.Delivery) string { return string(d.Body) }
	err := db.ConsumeByKey(ctx, shipping, orderOf, func(ctx context.Context, tx *sqltx.Tx, d *client.Delivery) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO parcels (order_id) VALUES (?)", orderOf(d))
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
