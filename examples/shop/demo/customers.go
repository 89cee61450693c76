package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	kitex "github.com/cloudwego/kitex/client"
	"github.com/cloudwego/kitex/pkg/klog"
	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop/orders"
	"github.com/escrowmq/escrowmq/examples/shop/api/kitex_gen/shop/payments"
	"github.com/escrowmq/escrowmq/examples/shop/events"
	"github.com/escrowmq/escrowmq/test/rig"
)

const (
	accounts    = 50
	maxCents    = 10_000 // of an order
	concurrency = 16
	callTimeout = 10 * time.Second

	// One account in poorEvery runs out of money. One order in hastyEvery has so little time that its timeout races its payment.
	poorEvery, hastyEvery = 10, 13
	maxHastyMillis        = 500
)

// customers call the services.
type customers struct {
	orders   orders.Client
	payments payments.Client
	count    int          // of the orders to place
	repeats  atomic.Int64 // of calls that had failed
}

func newCustomers(w *world, count int) (*customers, error) {
	klog.SetLevel(klog.LevelFatal) // It would report each call that a kill cuts off.
	c := &customers{count: count}
	var err1, err2 error
	c.orders, err1 = orders.NewClient(events.OrdersGroup, kitex.WithHostPorts(w.orders.address), kitex.WithRPCTimeout(callTimeout))
	c.payments, err2 = payments.NewClient(events.PaymentsGroup, kitex.WithHostPorts(w.payments.address), kitex.WithRPCTimeout(callTimeout))
	return c, errors.Join(err1, err2)
}

// deposit fills the accounts, and returns what it has put in each.
func (c *customers) deposit(ctx context.Context) (map[int64]int64, error) {
	deposited := map[int64]int64{}
	for account := range int64(accounts) {
		cents := int64(c.count/accounts+1) * maxCents
		if account%poorEvery == 0 {
			cents /= 8
		}
		err := c.insist(ctx, func() error { return c.payments.Deposit(ctx, fmt.Sprint("opening-", account), account, cents) })
		if err != nil {
			return nil, err
		}
		deposited[account] = cents
	}
	return deposited, nil
}

// placeAll places the orders with a killer at work, and returns them as the service has confirmed them.
func (c *customers) placeAll(ctx context.Context, k *killer) ([]*shop.Order, error) {
	confirmed := make([]*shop.Order, c.count)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var calls errgroup.Group
	calls.SetLimit(concurrency)
	for i := 0; i < c.count && ctx.Err() == nil; i++ {
		calls.Go(func() (err error) {
			if confirmed[i], err = c.place(ctx, i); err != nil {
				cancel(err)
			}
			return err
		})
		if err := k.after(ctx, i); err != nil {
			cancel(err)
		}
	}
	_ = calls.Wait() // The first failure is the cause.
	return confirmed, errors.Join(k.restarts.Wait(), context.Cause(ctx))
}

func (c *customers) place(ctx context.Context, i int) (order *shop.Order, err error) {
	request := &shop.PlaceRequest{RequestId: fmt.Sprint("request-", i), Account: int64(i % accounts), Cents: 1 + rand.Int64N(maxCents)}
	if i%hastyEvery == 0 {
		request.PayWithinMillis = 1 + rand.Int32N(maxHastyMillis)
	}
	if i == 0 { // This account has never had any money, so even a short run has an order that is cancelled.
		request.Account = accounts
	}
	err = c.insist(ctx, func() (err error) {
		order, err = c.orders.Place(ctx, request)
		return err
	})
	return order, err
}

// insist repeats a call until it is answered. The call may have had its effect already, and its request id makes that harmless.
func (c *customers) insist(ctx context.Context, call func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var answer error
	err := rig.Wait(ctx, func() error {
		answer = call()
		if _, refused := errors.AsType[*shop.Refusal](answer); answer == nil || refused {
			return nil
		}
		c.repeats.Add(1)
		return answer
	})
	if err != nil {
		return err
	}
	return answer
}
