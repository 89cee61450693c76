// Command consumer prints the producer's messages with the stock rocketmq-client-go's push consumer.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

// receive may be given a message more than once. ConsumeRetryLater would have the messages come again.
func receive(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	for _, m := range messages {
		fmt.Printf("received %s\n", m.Body)
	}
	return consumer.ConsumeSuccess, nil
}

func main() {
	nameServer := flag.String("nameserver", "127.0.0.1:9876", "the NameServer's `address`")
	flag.Parse()
	rlog.SetLogLevel("error")
	if err := run(*nameServer); err != nil {
		log.Fatal(err)
	}
}

func run(nameServer string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := rocketmq.NewPushConsumer(
		consumer.WithNameServer([]string{nameServer}),
		consumer.WithGroupName("stock-consumer"),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
	)
	if err != nil {
		return err
	}
	if err := c.Subscribe("StockOrders", consumer.MessageSelector{}, receive); err != nil {
		return err
	}
	if err := c.Start(); err != nil {
		return err
	}
	fmt.Println("consuming until Ctrl-C")
	<-ctx.Done()
	return c.Shutdown()
}
