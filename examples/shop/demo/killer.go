package main

import (
	"context"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/test/rig"
)

// killer kills one process in the middle of each equal stretch of orders. Going by orders and
// not by time, it strikes as often on any machine, and always while calls are under way.
type killer struct {
	world    *world
	stretch  int
	kills    int
	master   *rig.Server // as the stretch began, since calls would end while it was looked up
	restarts errgroup.Group
}

func newKiller(w *world, orders, kills int) *killer {
	return &killer{world: w, stretch: orders / max(kills, 1), kills: kills}
}

// after is called as each order is begun. Orders go on while the victim restarts, until their stretch is over.
func (k *killer) after(ctx context.Context, order int) error {
	switch round, place := order/k.stretch, order%k.stretch; {
	case place == 0:
		return k.recovered(ctx)
	case place == k.stretch/2 && round < k.kills:
		return k.kill(ctx, round, order)
	default:
		return nil
	}
}

func (k *killer) recovered(ctx context.Context) (err error) {
	if err := k.restarts.Wait(); err != nil {
		return err
	}
	k.master, err = k.world.master(ctx)
	return err
}

func (k *killer) kill(ctx context.Context, round, order int) error {
	name, victim := "the order service", k.world.orders.Server
	switch round % 3 {
	case 1:
		name, victim = "the payment service", k.world.payments.Server
	case 2:
		name, victim = "the master", k.master
	}
	log.Printf("order %d: kill -9 %s", order, name)
	if err := victim.Kill(); err != nil {
		return err
	}
	k.restarts.Go(func() error { return victim.StartContext(ctx) })
	return nil
}
