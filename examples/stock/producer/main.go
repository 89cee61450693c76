// Command producer sends three transactional messages with the stock rocketmq-client-go. One is committed and one is rolled
// back. The third is left undecided, as a crash after COMMIT would leave it, until the broker checks back some 6 s later.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

// listener runs the local transactions, and answers for them. Its map stands in for a database.
// For a real one, client/sqltx/stock has a listener whose check cannot race the transaction.
type listener struct{ committed sync.Map }

// ExecuteLocalTransaction is called once the half message is stored.
func (l *listener) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	order := string(m.Body)
	if order == "order-2" {
		fmt.Println(order, "is rolled back")
		return primitive.RollbackMessageState
	}
	l.committed.Store(order, true)
	if order == "order-3" {
		fmt.Println(order, "is committed, but the broker is not told")
		return primitive.UnknowState
	}
	fmt.Println(order, "is committed")
	return primitive.CommitMessageState
}

// CheckLocalTransaction is called when the broker has had no decision.
func (l *listener) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	_, committed := l.committed.Load(string(m.Body))
	fmt.Printf("the broker asks whether %s is committed: %t\n", m.Body, committed)
	if committed {
		return primitive.CommitMessageState
	}
	return primitive.RollbackMessageState
}

func main() {
	nameServer := flag.String("nameserver", "127.0.0.1:9876", "the NameServer's `address`")
	flag.Parse()
	rlog.SetLogLevel("fatal") // It logs every rollback as an error.
	if err := run(*nameServer); err != nil {
		log.Fatal(err)
	}
}

func run(nameServer string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	p, err := rocketmq.NewTransactionProducer(&listener{}, producer.WithNameServer([]string{nameServer}), producer.WithGroupName("stock-producer"))
	if err != nil {
		return err
	}
	if err := p.Start(); err != nil {
		return err
	}
	for _, order := range []string{"order-1", "order-2", "order-3"} {
		if _, err := p.SendMessageInTransaction(ctx, primitive.NewMessage("StockOrders", []byte(order))); err != nil {
			return err
		}
	}
	fmt.Println("answering check-backs until Ctrl-C")
	<-ctx.Done()
	return p.Shutdown()
}
