// Command demo runs the whole shop on free loopback ports: MariaDB, a NameServer, a group of three brokers and both services.
// It places orders while it kills the services and the master, and then checks the books. It fails unless they are right.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/escrowmq/escrowmq/test/rig"
)

// minOrders is enough for every kind of customer to have ordered.
const minOrders = 100

func main() {
	log.SetFlags(log.Ltime)
	orders := flag.Int("orders", 10_000, "how many orders to place")
	kills := flag.Int("kills", 15, "how often to kill -9: the order service, the payment service and the master in turn")
	flag.Parse()
	if *orders < minOrders || *kills < 0 || *kills > *orders/2 || flag.NArg() > 0 {
		log.Fatalf("-orders must be at least %d and -kills from 0 to half of that, and there are no other arguments", minOrders)
	}
	if err := run(*orders, *kills); err != nil {
		log.Fatal(err)
	}
}

func run(orders, kills int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	r, err := rig.New("")
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, r.Close())
		if ctx.Err() != nil { // Ctrl-C reaches the servers too, and their ending is no news.
			err = errors.New("interrupted")
		}
	}()

	books, err := trade(ctx, r, orders, kills)
	if err != nil {
		if ctx.Err() == nil {
			r.WriteLogs(os.Stderr)
		}
		return err
	}
	report := books.reconcile()
	fmt.Print(report)
	return report.err()
}

// trade starts the shop, puts it through a bad day, and returns its books.
func trade(ctx context.Context, r *rig.Rig, orders, kills int) (*books, error) {
	log.Print("starting MariaDB, a NameServer, three brokers and the two services")
	w, err := startWorld(ctx, r)
	if err != nil {
		return nil, err
	}
	c, err := newCustomers(w, orders)
	if err != nil {
		return nil, err
	}
	b := &books{}
	if b.deposited, err = c.deposit(ctx); err != nil {
		return nil, err
	}
	log.Printf("placing %d orders", orders)
	if b.promised, err = c.placeAll(ctx, newKiller(w, orders, kills)); err != nil {
		return nil, err
	}
	log.Printf("all are placed, with %d calls repeated; waiting for the shop to settle", c.repeats.Load())
	if err := w.awaitSettled(ctx); err != nil {
		log.Printf("it has not settled: %v", err) // The books will show how.
	}
	if err := errors.Join(ctx.Err(), w.orders.Stop(), w.payments.Stop()); err != nil {
		return nil, err
	}
	return b, b.read(ctx, w)
}
