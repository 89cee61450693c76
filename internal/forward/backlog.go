package forward

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

// backlog is a queue of requests, safe for concurrent use, that costs one load to find empty.
type backlog struct {
	mu       sync.Mutex
	requests []*remoting.Command
	length   atomic.Int32
}

func (b *backlog) isEmpty() bool { return b.length.Load() == 0 }

func (b *backlog) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	b.length.Store(int32(len(b.requests)))
}

// add reports whether request is now the only one.
func (b *backlog) add(request *remoting.Command) (first bool) {
	b.change(func() { b.requests, first = append(b.requests, request), len(b.requests) == 0 })
	return first
}

func (b *backlog) putBack(request *remoting.Command) {
	b.change(func() { b.requests = slices.Insert(b.requests, 0, request) })
}

func (b *backlog) takeFirst() (first *remoting.Command) {
	if !b.isEmpty() { // Only one goroutine at a time takes.
		b.change(func() { first, b.requests = b.requests[0], b.requests[1:] })
	}
	return first
}

func (b *backlog) takeAll() (all []*remoting.Command) {
	b.change(func() { all, b.requests = b.requests, nil })
	return all
}
