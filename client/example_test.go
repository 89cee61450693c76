package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/escrowmq/escrowmq/client"
)

func connect() *client.Client {
	mq, err := client.New(client.Config{NameServers: []string{"127.0.0.1:9876"}})
	if err != nil {
		log.Fatal(err)
	}
	return mq
}

func ExampleProducer() {
	ctx, producer := context.Background(), connect().NewProducer()
	receipt, err := producer.Send(ctx, client.Message{
		Topic: "orders", Body: []byte(`{"id": 42}`), Tag: "placed", Keys: []string{"order-42"}, OrderKey: "order-42",
	})
	switch {
	case errors.Is(err, client.ErrNotStored):
		log.Print("safe to send again: ", err)
	case err != nil:
		log.Print("it may have been stored: ", err)
	default:
		fmt.Println("stored as", receipt.ID)
	}
	if err := producer.Close(ctx); err != nil {
		log.Print(err)
	}
}

func ExampleProducer_CancelDelayed() {
	ctx, producer := context.Background(), connect().NewProducer()
	_, err := producer.Send(ctx, client.Message{Topic: "timeouts", Keys: []string{"order-42"}, Delay: 30 * time.Minute})
	if err == nil { // and the order has been paid
		_, err = producer.CancelDelayed(ctx, "timeouts", "order-42")
	}
	if err := errors.Join(err, producer.Close(ctx)); err != nil {
		log.Print(err)
	}
}

// With MySQL, package sqltx does all of this.
func ExampleTransactor() {
	var orders interface { // the service's own store
		Insert(key string) error
		Has(key string) (bool, error)
	}
	ctx := context.Background()
	transactor, err := connect().NewTransactor(ctx, client.TransactorConfig{
		Group: "shop",
		Check: func(_ context.Context, half *client.Delivery) (client.Verdict, error) {
			if has, err := orders.Has(half.Keys()[0]); !has {
				return client.NotFound, err
			}
			return client.Commit, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	tx, err := transactor.Prepare(ctx, client.Message{Topic: "orders", Keys: []string{"order-42"}})
	if err == nil {
		if err = orders.Insert("order-42"); err == nil { // After an error, the check finds out what has happened.
			err = tx.Commit(ctx)
		}
	}
	if err := errors.Join(err, transactor.Close(ctx)); err != nil {
		log.Print(err)
	}
}

func ExampleClient_Consume() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	config := client.Consumer{Group: "shipping", Topics: client.Topics{"orders": client.Tags("placed")}}
	err := connect().Consume(ctx, config, func(_ context.Context, d *client.Delivery) error {
		if len(d.Body) == 0 {
			return client.Permanent(errors.New("the order is empty"))
		}
		_, err := fmt.Printf("shipping %s\n", d.Body)
		return err
	})
	if err != nil {
		log.Print(err)
	}
}
