package rig

import (
	"context"
	"fmt"
	"time"
)

// Polls are close together at first, and further apart the longer a wait lasts.
const (
	shortestPause = time.Millisecond
	longestPause  = 100 * time.Millisecond
)

// Wait polls until condition returns nil. If ctx ends first, it returns what condition said last.
func Wait(ctx context.Context, condition func() error) error {
	start := time.Now()
	for {
		err := condition()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("after %v: %w", time.Since(start).Round(time.Millisecond), err)
		case <-time.After(min(max(time.Since(start)/10, shortestPause), longestPause)):
		}
	}
}
