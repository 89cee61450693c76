package admin

import (
	"context"
	"fmt"
	"time"
)

const (
	quickPoll = 50 * time.Millisecond
	slowPoll  = time.Second
)

// poll waits until condition returns nil. If ctx ends first, it returns what condition said last while ctx lasted.
func poll(ctx context.Context, pause time.Duration, condition func() error) error {
	var last error
	for {
		err := condition()
		if err == nil {
			return nil
		}
		// A socket's deadline can pass a moment before its context's does.
		if deadline, has := ctx.Deadline(); last == nil || ctx.Err() == nil && (!has || time.Now().Before(deadline)) {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting (%w): %w", context.Cause(ctx), last)
		case <-time.After(pause):
		}
	}
}
