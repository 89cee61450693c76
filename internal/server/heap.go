package server

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/escrowmq/escrowmq/internal/config"
)

const (
	// heapFloorBytes is how much garbage may gather between collections, however little is live.
	// A busy broker keeps few megabytes alive but turns over hundreds a second.
	heapFloorBytes = 64 << 20
	// heapFloorShare keeps the floor, which counts against the limit, to a small part of a small heap.
	heapFloorShare = 16

	// A broker that allocates less than idleBytes in idleInterval is idle.
	idleInterval = 5 * time.Second
	idleBytes    = 1 << 20
	// worthFreeingBytes is how much it must have allocated since it last gave memory back.
	worthFreeingBytes = 16 << 20
)

// maxMemory returns the container's memory limit, or else the machine's memory.
func maxMemory() int64 {
	least := uint64(math.MaxInt64 / 4)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := provider(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	return int64(least)
}

// limitHeap has the collector work harder rather than go past the limit, unless the environment has told it another.
func limitHeap(capacity config.Capacity) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(capacity.HeapBytes())
	}
}

// tendHeap keeps collections rare while the process is busy, and
// gives memory back when it falls idle, until stop is called.
func tendHeap(capacity config.Capacity) (stop func()) {
	limitHeap(capacity)
	stopped := make(chan struct{})
	var tending sync.WaitGroup
	tending.Go(func() {
		// The collector counts this as live. It is never touched, so it is never resident.
		defer runtime.KeepAlive(make([]byte, min(heapFloorBytes, capacity.HeapBytes()/heapFloorShare)))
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
