package server

import "runtime"

// heapFloorBytes is how much garbage may gather between collections, however little is live.
// A busy broker keeps few megabytes alive but turns over hundreds a second.
const heapFloorBytes = 64 << 20

// raiseHeapFloor holds memory that the collector counts as live, until release is called.
// It is never touched, so it is never resident.
func raiseHeapFloor() (release func()) {
	ballast := make([]byte, heapFloorBytes)
	return func() { runtime.KeepAlive(ballast) }
}
