package main

import (
	"context"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
)

// patience covers three of the 30 s cycles on which RocketMQ and the stock clients do things.
const patience = 90 * time.Second

// await polls until condition returns nil.
func await(ctx context.Context, condition func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return rig.Wait(ctx, func() error { return condition(ctx) })
}
