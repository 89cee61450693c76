package main

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
)

// measureDisk appends to a file and syncs it, as many bodies at a time as a row has in flight.
func measureDisk(ctx context.Context, r *rig.Rig, options bench.Options, plan bench.Plan) (bench.Result, error) {
	file, err := os.Create(filepath.Join(r.Dir(), "appended"))
	if err != nil {
		return bench.Result{}, err
	}
	defer file.Close() //nolint:errcheck // All that it holds has been synced.
	bodies := make([]byte, options.InFlight*options.BodyBytes)
	_, _ = rand.Read(bodies) // It never fails.
	return bench.Load{Run: func(ctx context.Context, meter *bench.Meter) (err error) {
		for ctx.Err() == nil && err == nil {
			if _, err = file.Write(bodies); err == nil {
				err = file.Sync()
			}
			meter.Count(options.InFlight)
		}
		return err
	}}.Measure(ctx, plan)
}
