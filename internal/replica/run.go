package replica

import (
	"context"
	"sync"
	"time"
)

// TickInterval is how often Tick is due.
const TickInterval = 100 * time.Millisecond

// chorePause is the rest after an index could not be written.
const chorePause = 5 * time.Second

// Run drives the Replica until ctx ends or a write fails. The caller then calls Close.
func (r *Replica) Run(ctx context.Context) (err error) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	helpers.Go(func() { r.runChores(ctx) })
	helpers.Go(func() { r.watchForStalls(ctx) })

	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-r.intake.due:
			err = r.Step()
		case <-ticker.C:
			err = r.Tick()
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (r *Replica) runChores(ctx context.Context) {
	for {
		next, retry := r.state.ChoreAdded(), (<-chan time.Time)(nil)
		if !r.doChores() {
			next, retry = nil, time.After(chorePause)
		}
		select {
		case <-next:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// watchForStalls has its own goroutine, since Run's is the one that would be stuck.
func (r *Replica) watchForStalls(ctx context.Context) {
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.intake.age()
		case <-ctx.Done():
			return
		}
	}
}
