package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/examples/shop/events"
	"github.com/escrowmq/escrowmq/test/rig"
)

const (
	brokerCount = 3
	// patience is how long anything may go without progress.
	patience = time.Minute
)

// promptChecks spare the demo the 6 s and 30 s that a broker waits by default before it asks about a transaction.
var promptChecks = rig.Settings{"transactionTimeOut": "1000", "transactionCheckInterval": "1000"}

// world is the running processes.
type world struct {
	rig              *rig.Rig
	database         *rig.Database
	nameServer       string
	brokers          []*rig.Server // by brokerId
	admin            *admin.Client
	orders, payments service
}

type service struct {
	*rig.Server
	address, dsn string
}

func startWorld(ctx context.Context, r *rig.Rig) (*world, error) {
	programs, err := buildServices(ctx)
	if err != nil {
		return nil, err
	}
	w := &world{rig: r}
	if w.database, err = r.StartDatabase(); err != nil {
		return nil, err
	}
	if err := w.startBrokers(ctx); err != nil {
		return nil, err
	}
	if w.orders, err = w.startService(ctx, filepath.Join(programs, "order"), events.OrdersGroup); err != nil {
		return nil, err
	}
	w.payments, err = w.startService(ctx, filepath.Join(programs, "payment"), events.PaymentsGroup)
	return w, err
}

// buildServices returns the folder that it has put them in.
func buildServices(ctx context.Context) (string, error) {
	root, err := rig.Checkout()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "build", "shop")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", dir+"/", "./examples/shop/order", "./examples/shop/payment")
	build.Dir, build.Cancel = root, func() error { return build.Process.Signal(os.Interrupt) } // So that it cleans up.
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the services: %w:\n%s", err, output)
	}
	return dir, nil
}

func (w *world) startBrokers(ctx context.Context) error {
	nameServer, err := w.rig.NameServer()
	if err != nil {
		return err
	}
	if err := nameServer.StartContext(ctx); err != nil {
		return err
	}
	w.nameServer = nameServer.NameServerAddr
	for id := range brokerCount {
		broker, err := w.rig.Broker(promptChecks.With(rig.Settings{"brokerId": strconv.Itoa(id)}), w.nameServer)
		if err != nil {
			return err
		}
		if err := broker.StartContext(ctx); err != nil {
			return err
		}
		w.brokers = append(w.brokers, broker)
	}
	if w.admin, err = admin.New(admin.Config{NameServers: []string{w.nameServer}}); err != nil {
		return err
	}
	_, err = w.master(ctx)
	return err
}

func (w *world) startService(ctx context.Context, program, database string) (s service, err error) {
	if s.dsn, err = w.database.CreateDatabase(database); err != nil {
		return s, err
	}
	if s.Server, s.address, err = w.rig.Program(program, "-listen", "ready on", "-nameserver", w.nameServer, "-dsn", s.dsn); err != nil {
		return s, err
	}
	return s, s.StartContext(ctx)
}

// master returns the master, once either slave could take over from it.
func (w *world) master(ctx context.Context) (*rig.Server, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	group, err := w.admin.AwaitWhole(ctx, rig.BrokerName, brokerCount)
	if err != nil {
		return nil, err
	}
	return w.brokers[*group.MasterID], nil
}

// awaitSettled waits until the brokers hold nothing that could still change the books, for as long as messages keep coming.
// A handler's own messages are stored before it acknowledges the one it was given, so no work is ever out of their sight.
func (w *world) awaitSettled(ctx context.Context) error {
	for enqueued := int64(-1); ; {
		before := enqueued
		waiting, cancel := context.WithTimeout(ctx, patience)
		err := rig.Wait(waiting, func() error {
			held, err := w.admin.DrainStatus(ctx, rig.BrokerName)
			if err != nil {
				return err
			}
			if enqueued = held.Enqueued; held.OpenHalves+held.Timers+held.Handoffs+len(held.Unread) > 0 {
				return fmt.Errorf("%d halves are open, %d timers are pending, and unread are %+v", held.OpenHalves, held.Timers, held.Unread)
			}
			return nil
		})
		if cancel(); err == nil || enqueued == before || ctx.Err() != nil {
			return err
		}
	}
}
