package server

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// heapFloorBytes is how much garbage may gather between collections, however little is live.
	// A busy broker keeps few megabytes alive but turns over hundreds a second.
	heapFloorBytes = 64 << 20

	// A broker that allocates less than idleBytes in idleInterval is idle.
	idleInterval = 5 * time.Second
	idleBytes    = 1 << 20
	// worthFreeingBytes is how much it must have allocated since it last gave memory back.
	worthFreeingBytes = 16 << 20
)

// tendHeap keeps collections rare while the process is busy, and
// gives memory back when it falls idle, until stop is called.
func tendHeap() (stop func()) {
	stopped := make(chan struct{})
	var tending sync.WaitGroup
	tending.Go(func() {
		// The collector counts this as live. It is never touched, so it is never resident.
		defer runtime.KeepAlive(make([]byte, heapFloorBytes))
		for freedAt := allocatedBytes(); ; {
			before := allocatedBytes()
			select {
			case <-time.After(idleInterval):
			case <-stopped:
				return
			}
			if now := allocatedBytes(); now-before < idleBytes && now-freedAt > worthFreeingBytes {
				debug.FreeOSMemory()
				freedAt = now
			}
		}
	})
	return func() {
		close(stopped)
		tending.Wait()
	}
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
