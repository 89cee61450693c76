package config

import (
	"cmp"
	"math"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	leastMemoryBytes = 128 << 20

	// The defaults that follow from the memory.
	memoryPerConnection, mostConnections = 32 << 10, 100_000
	memoryPerHeldPull, mostHeldPulls     = 8 << 10, 500_000
	mostBufferBytes                      = 1 << 30

	// spareFiles are the descriptors that are kept for the store, the peers and HTTP.
	spareFiles = 512
)

// Capacity is how much a server takes on. A zero is for Fit to replace.
type Capacity struct {
	MemoryBytes int64
	Connections int
}

func (c *Capacity) settings() table {
	return table{
		"memoryLimitBytes": number(&c.MemoryBytes, leastMemoryBytes, math.MaxInt64/4),
		"maxConnections":   number(&c.Connections, 1, math.MaxInt32),
	}
}

// Fit fills in what has not been set, from the memory and the file descriptors that the process may use.
func (c *Capacity) Fit(memoryBytes, files int64) {
	c.MemoryBytes = cmp.Or(c.MemoryBytes, max(memoryBytes, leastMemoryBytes))
	sockets := max(files-spareFiles, files/2) / 2 // A slave has two for each client.
	c.Connections = cmp.Or(c.Connections, int(min(c.MemoryBytes/memoryPerConnection, sockets, mostConnections)))
}

// HeapBytes returns what Go may use. The rest is for the program's code and the kernel's side of its sockets.
func (c Capacity) HeapBytes() int64 { return c.MemoryBytes / 4 * 3 }

// Port returns the limits of a port for clients.
func (c Capacity) Port() remoting.Limits {
	return remoting.Limits{Connections: c.Connections, BufferBytes: min(max(c.MemoryBytes/8, remoting.LeastBufferBytes), mostBufferBytes)}
}

// Limits bound what clients can make a broker keep.
type Limits struct {
	HeldPulls          int // 0 for as many as suit the memory
	Topics, Groups     int // past which only an administrator can create more
	OpenHalves, Timers int
}

func defaultLimits() Limits {
	return Limits{Topics: 50_000, Groups: 20_000, OpenHalves: 5_000_000, Timers: 50_000_000}
}

func (l *Limits) settings() table {
	return table{
		"maxHeldPulls":     number(&l.HeldPulls, 2, math.MaxInt32),
		"maxTopics":        number(&l.Topics, 1, math.MaxInt32),
		"maxGroups":        number(&l.Groups, 1, math.MaxInt32),
		"maxOpenHalves":    number(&l.OpenHalves, 1, math.MaxInt32),
		"maxPendingTimers": number(&l.Timers, 1, math.MaxInt32),
	}
}

// Fit is Capacity.Fit, for all of a broker's limits.
func (b *Broker) Fit(memoryBytes, files int64) {
	b.Capacity.Fit(memoryBytes, files)
	b.Limits.HeldPulls = cmp.Or(b.Limits.HeldPulls, int(min(b.Capacity.MemoryBytes/memoryPerHeldPull, mostHeldPulls)))
}
