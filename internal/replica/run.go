package replica

import (
	"context"
	"sync"
	"time"
)

// TickInterval is how often Tick is due.
const TickInterval = 50 * time.Millisecond

// inboxSize is how many things may wait for Run before those who bring more do.
const inboxSize = 256

// chorePause is the rest after an index could not be written.
const chorePause = 5 * time.Second

// Run drives the Replica until ctx ends or Step fails. The caller then calls Close.
func (r *Replica) Run(ctx context.Context) (err error) {
	defer close(r.stopped)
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
		case <-ticker.C:
			err = r.Tick()
		case do := <-r.inbox:
			do()
		case <-ctx.Done():
			return nil
		}
		for range len(r.inbox) { // What has come together shares a sync.
			(<-r.inbox)()
		}
		if err == nil {
			err = r.Step()
		}
	}
	return err
}

// Post has Run's goroutine call do, unless Run has returned. A Step follows.
func (r *Replica) Post(do func()) {
	select {
	case r.inbox <- do:
	case <-r.stopped:
	}
}

// Do is Post, and waits for the result.
func (r *Replica) Do(do func() error) error {
	done := make(chan error, 1)
	r.Post(func() {
		if r.failure == nil {
			done <- do()
		}
	})
	select {
	case err := <-done:
		return err
	case <-r.stopped:
		return ErrStopped
	}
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
